"""`study words`."""

import sys
from pathlib import Path
from typing import Any

import click

multiply_option = click.option(
    "--multiply",
    type=click.Choice(["right", "left"], case_sensitive=False),
    default="right",
    show_default=True,
    help="The side on which each new token multiplies the product so far.",
)


@click.command()
@click.argument("group")
@click.option("--count", type=int, default=1000, show_default=True, metavar="N", help="The number of words.")
@click.option("--length", type=int, default=32, show_default=True, metavar="N", help="Tokens in a word.")
@click.option("--seed", type=int, default=0, show_default=True, metavar="N", help="The same seed gives the same words.")
@click.option(
    "--generators",
    metavar="LIST",
    help="Draw only these elements, by number or name, as in 1,5. Or auto, for a small generating set.",
)
@multiply_option
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="A .csv or .npz file.  [default: print the CSV]",
)
def words(
    group: str, count: int, length: int, seed: int, generators: str | None, multiply: Any, out: Path | None
) -> None:
    """Draw random words over GROUP, with their running products, to train a sequence model on.

    The CSV has the columns seed, input and target, with the elements' numbers parted by spaces.
    """
    from algebra import load_group
    from model.sequences import alphabet, word_batches
    from study.sequences.output import csv_text, write_words

    found = load_group(group)
    request = found, count, length, seed, generators, multiply
    if out:
        write_words(out, *request)
        click.echo(f"{out}: words over {found.label}, whose tokens are 0 to {found.order - 1}", err=True)
    else:
        sys.stdout.writelines(csv_text(word_batches(*request), seed))
    if generators is not None:
        letters = (f"{letter} is {found.element_names[letter]}" for letter in alphabet(found, generators))
        click.echo(f"Generators: {'; '.join(letters)}", err=True)
