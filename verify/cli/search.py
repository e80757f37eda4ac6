"""`verify search`: the pairs of catalogue groups that share a character table."""

import click

from cli_shared.commands import echo_json, json_option, workers_option
from verify.cli.options import parse_orders


@click.command()
@click.option("--orders", required=True, metavar="A-B", callback=parse_orders, help="Such as 64, 21-255 or 32,64.")
@click.option(
    "--verdict",
    "verdicts",
    multiple=True,
    type=click.Choice(["matched", "indicator-flip", "coset-distinguished", "any"], case_sensitive=False),
    help="List the pairs with this verdict, whether or not they pass the published screen. May be repeated.",
)
@click.option("--strict", is_flag=True, help="Only the strict pairs.")
@click.option("--brauer", is_flag=True, help="Only the Brauer pairs, whether or not they pass the screen.")
@workers_option
@json_option
def search(
    orders: list[int],
    verdicts: tuple[str, ...],
    strict: bool,
    brauer: bool,
    workers: int | None,
    as_json: bool,
) -> None:
    """List the pairs of catalogue groups that pass the published screen. It can be interrupted and continued."""
    from algebra.smallgroups.catalogue import group_count
    from verify.printing import echo_search
    from verify.search import search

    found = search(orders, workers)
    counts = {"groups": sum(map(group_count, orders)), "same_table": len(found)}
    counts |= {key: sum(getattr(x, key) for x in found) for key in ("published_screen", "strict", "brauer_pair")}
    counts["matched"] = sum(x.verdict == "matched" for x in found)
    listed = [
        x
        for x in found
        if (x.verdict in verdicts or "any" in verdicts if verdicts else x.published_screen or brauer)
        and x.strict >= strict
        and x.brauer_pair >= brauer
    ]
    if as_json:
        echo_json({"pairs": [x._asdict() for x in listed], "counts": counts})
    else:
        echo_search(listed, counts)
