"""`verify cache`: filling, listing and checking the cache."""

import sys

import click

from cli_shared.commands import Refusal, echo_json, echo_table, json_option, workers_option
from verify.cli.options import parse_orders


@click.group()
def cache() -> None:
    """Verified groups are kept in IRREPSCOPE_CACHE, or else in your cache folder."""


@cache.command()
@click.argument("texts", metavar="[GROUP]...", nargs=-1)
@click.option("--panel", is_flag=True, help="The 28 groups of the reference study. It implies --subgroups.")
@click.option("--orders", metavar="A-B", callback=parse_orders, help="Every catalogue group of these orders.")
@click.option("--subgroups", is_flag=True, help="Also their subgroups, which are otherwise built on first use.")
@workers_option
def build(texts: tuple[str, ...], panel: bool, orders: list[int], subgroups: bool, workers: int | None) -> None:
    """Build and verify groups ahead of their use."""
    from algebra.smallgroups.catalogue import PANEL, group_count
    from algebra.store.cache import cache_folder
    from verify import upkeep

    ids = [*PANEL * panel, *((order, 1 + index) for order in orders for index in range(group_count(order)))]
    if not texts and not ids:
        raise Refusal("name some groups, or give --panel or --orders")
    wanted = dict.fromkeys([*texts, *(f"{order},{index}" for order, index in ids)])
    built = upkeep.build(list(wanted), subgroups or panel, workers)
    for label, order in built[: len(set(texts))]:
        click.echo(f"{label}: order {order}")
    click.echo(f"Verified and cached in {cache_folder()}: {len(built):,} group{'s' * (len(built) > 1)}.")


@cache.command("list")
@json_option
def list_entries(as_json: bool) -> None:
    """List the cached groups."""
    from algebra.store.cache import cache_folder
    from verify.upkeep import listing

    rows = listing()
    if as_json:
        echo_json({"folder": str(cache_folder()), "groups": rows})
        return
    lines = [
        (
            ",".join(map(str, x["id"] or "-")),
            x["order"] or "damaged",
            x["hash"][:12],
            "yes" if x["subgroups"] else "-",
        )
        for x in rows
    ]
    if lines:
        echo_table(["id", "order", "hash", "subgroups"], lines, wrap=False)
    click.echo(f"{len(rows):,} groups, {sum(x['bytes'] for x in rows) / 1e6:.1f} MB, in {cache_folder()}")


@cache.command("check")
@workers_option
def check_entries(workers: int | None) -> None:
    """Hold every entry to every law again, and remove any that fails. The status is 1 if one does."""
    from verify.upkeep import check

    count, faults = check(workers)
    click.echo("\n".join([*faults, f"{count - len(faults):,} of {count:,} entries are sound."]))
    sys.exit(bool(faults))
