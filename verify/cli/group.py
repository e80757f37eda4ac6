"""`verify group`: one group, described."""

from pathlib import Path

import click

from cli_shared.commands import echo_json, json_option
from verify.cli.options import OUTPUT_FILE, require_spare


@click.command()
@click.argument("text", metavar="GROUP")
@click.option("--table", "--characters", is_flag=True, help="Add the exact character table.")
@click.option("--subgroups", is_flag=True, help="Add the classes of subgroups, and the least permutation degree.")
@click.option(
    "--limit",
    type=click.IntRange(0),
    default=200,
    show_default=True,
    metavar="N",
    help="List at most this many classes of subgroups, largest first.",
)
@click.option("--elements", is_flag=True, help="Add each element's number and name.")
@click.option("--cayley", type=OUTPUT_FILE, metavar="FILE", help="Save the Cayley table as CSV.")
@json_option
def group(
    text: str, table: bool, subgroups: bool, limit: int, elements: bool, cayley: Path | None, as_json: bool
) -> None:
    """Describe one group and its irreps."""
    from algebra import load_group
    from verify import description, printing

    require_spare(cayley, (text,))
    found = load_group(text)
    facts = description.describe(found)
    facts |= description.describe_subgroups(found, limit) if subgroups else {}
    facts |= description.describe_table(found) if table else {}
    facts |= description.describe_names(found) if subgroups or elements else {}
    facts |= {"elements": list(found.element_names)} if elements else {}
    if cayley:
        cayley.write_text("".join(",".join(map(str, row)) + "\n" for row in found.table.tolist()))
    (echo_json if as_json else printing.echo_group)(facts)
