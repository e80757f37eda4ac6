"""The commands of `python -m verify`. Each imports what it needs when it runs."""

import json
import os
import re
import sys
from pathlib import Path

import click

from cli_shared.commands import HELP, CleanErrors, Refusal, echo_json, echo_table, json_option, workers_option

MAX_CERTIFICATE_BYTES = 2**28
_FILE = click.Path(dir_okay=False, path_type=Path)


def _orders(_context: click.Context, _option: click.Parameter, text: str | None) -> list[int]:
    from algebra.smallgroups import LARGEST_ORDER

    orders: set[int] = set()
    for part in [] if text is None else text.split(","):
        if not (found := re.fullmatch(r"\s*(\d{1,9})\s*(?:(?:-|–|\.\.|:)\s*(\d{1,9})\s*)?", part)):
            raise Refusal(f"--orders takes an order or a range, such as 64 or 21-255, not {part[:40]!r}")
        low, high = int(found[1]), int(found[2] or found[1])
        if not 1 <= low <= high <= LARGEST_ORDER:
            raise Refusal(f"--orders must run upwards, within the catalogue's 1-{LARGEST_ORDER}, not {part.strip()}")
        orders.update(range(low, high + 1))
    return sorted(orders)


def _require_spare(out: Path | None, texts: tuple[str, ...]) -> None:
    if out and out.exists():
        if not out.is_file():
            raise Refusal(f"{out} is not an ordinary file")
        if any(os.path.isfile(text) and out.samefile(text) for text in texts):
            raise Refusal(f"that would overwrite {out}, which holds a group that you gave")


@click.group(cls=CleanErrors, context_settings=HELP)
def main() -> None:
    """Build finite groups, prove their representation theory, and certify pairs of them.

    A GROUP is an id (64,74), a name (S5, "C2 x Q8"), a presentation ("<a,b | a^4, b^2, (ab)^2>"), permutations
    ("(1,2,3), (1,2)"), or a Cayley table, inline or in a CSV, JSON or .npy file.
    """


@main.command()
@click.argument("text", metavar="GROUP")
@click.option("--table", "--characters", is_flag=True, help="Add the exact character table.")
@click.option("--subgroups", is_flag=True, help="Add counts of subgroups, and the least permutation degree.")
@click.option("--cayley", type=_FILE, metavar="FILE", help="Save the Cayley table as CSV.")
@json_option
def group(text: str, table: bool, subgroups: bool, cayley: Path | None, as_json: bool) -> None:
    """Describe one group and its irreps."""
    from algebra import load_group
    from verify import description, printing

    _require_spare(cayley, (text,))
    found = load_group(text)
    facts = description.describe(found)
    facts |= description.describe_subgroups(found) if subgroups else {}
    facts |= description.describe_table(found) if table else {}
    if cayley:
        cayley.write_text("".join(",".join(map(str, row)) + "\n" for row in found.table.tolist()))
    (echo_json if as_json else printing.echo_group)(facts)


@main.command()
@click.argument("first", metavar="GROUP")
@click.argument("second", metavar="GROUP")
@click.option(
    "--out",
    type=_FILE,
    metavar="CERTIFICATE",
    help="Save the certificate.",
)
@json_option
def pair(first: str, second: str, out: Path | None, as_json: bool) -> None:
    """Decide whether two groups are a matched pair. The status is 0 if they are, and 1 if not."""
    from algebra import load_group
    from cli_shared.files import write_json
    from verify.certificate import certify
    from verify.printing import echo_pair

    _require_spare(out, (first, second))
    certificate = certify(load_group(first), load_group(second))
    if out:
        write_json(out, certificate)
    (echo_json if as_json else echo_pair)(certificate)
    if out:
        click.echo(f"Certificate: {out}", err=as_json)
    sys.exit(certificate["verdict"] != "matched")


@main.command()
@click.argument("path", metavar="CERTIFICATE", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def check(path: Path) -> None:
    """Establish every claim of a certificate again, with no cache. The status is 1 if one fails."""
    if path.stat().st_size > MAX_CERTIFICATE_BYTES:
        raise Refusal(f"{path} is too large for a certificate: the limit is {MAX_CERTIFICATE_BYTES >> 20} MB")
    try:
        stated = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{path} is not a certificate, since it is not valid JSON: {error}") from error
    from verify import summary
    from verify.checker.claims import FalseClaim
    from verify.checker.pair import check_certificate

    try:
        certificate = check_certificate(stated)
    except FalseClaim as failure:
        click.echo(f"The certificate FAILS at {failure}")
        sys.exit(1)
    groups = " and ".join(summary.label(certificate[side]) for side in "ab")
    click.echo(f"Every claim holds, for {groups}.\n{summary.verdict_line(certificate)}")


@main.command()
@click.option("--orders", required=True, metavar="A-B", callback=_orders, help="Such as 64, 21-255 or 32,64.")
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


@main.group()
def cache() -> None:
    """Verified groups are kept in IRREPSCOPE_CACHE, or else in your cache folder."""


@cache.command()
@click.argument("texts", metavar="[GROUP]...", nargs=-1)
@click.option("--panel", is_flag=True, help="The 28 groups of the reference study. It implies --subgroups.")
@click.option("--orders", metavar="A-B", callback=_orders, help="Every catalogue group of these orders.")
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
