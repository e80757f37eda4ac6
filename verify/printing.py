"""The commands' output for people."""

from collections import Counter
from collections.abc import Sequence
from textwrap import fill
from typing import TYPE_CHECKING

import click

from algebra.verified import INDICATOR_NAMES
from cli_shared.commands import echo_table
from verify import summary
from verify.description import Record

if TYPE_CHECKING:
    from verify.search import FoundPair

_WIDTH = 100


def echo_group(facts: Record) -> None:
    unidentified = "" if facts["id"] else ", not identified in the catalogue"
    click.echo(f"{facts['label']}: order {facts['order']}{unidentified}\n")
    bounds, blocks = facts["tensor_rank"], ", ".join(facts["min_faithful_blocks"])
    rows = [
        ("Conjugacy classes", facts["classes"]),
        ("Element orders", summary.tally(facts["element_orders"])),
        ("Centre, derived subgroup", f"orders {facts['centre_order']} and {facts['derived_order']}"),
        ("Real isotypic blocks", facts["blocks"]),
        (
            "Least faithful real dimension",
            f"{facts['min_faithful_real_dim']}" + f", from {blocks}" * bool(blocks),
        ),
        ("Tensor rank", f"{bounds['lower']} to {bounds['upper']}"),
    ]
    if "subgroup_classes" in facts:
        rows += [
            (
                "Classes of subgroups",
                "{subgroup_classes}: {normal_subgroups} normal, {corefree_classes} core-free".format(**facts),
            ),
            ("Least core-free index", facts["min_corefree_index"]),
            ("Least permutation degree", facts["min_perm_degree"]),
        ]
    echo_table(["Invariant", "Value"], rows)

    kinds = Counter((x["degree"], x["indicator"], x["kind"]) for x in facts["irreps"])
    worst = max(irrep["residual"] for irrep in facts["irreps"])
    matrices = {"exact": "exact: monomial over roots of unity", "numeric": f"unitary, to within {worst:.0e}"}
    click.echo()
    echo_table(
        ["Irreps", "Degree", "Indicator", "Matrices"],
        [
            (count, d, f"{sign} ({INDICATOR_NAMES[sign]})", matrices[kind])
            for (d, sign, kind), count in sorted(kinds.items())
        ],
    )
    if "character_table" in facts:
        _echo_characters(facts)
    if "presentation" in facts:
        click.echo("\n" + fill(f"Elements are named by words in the generators of {facts['presentation']}", _WIDTH))
    if "elements" in facts:
        click.echo()
        echo_table(["element", "name"], enumerate(facts["elements"]), wrap=False)
    if facts.get("subgroups"):
        _echo_subgroups(facts)


def _echo_subgroups(facts: Record) -> None:
    listed, count = facts["subgroups"], facts["subgroup_classes"]
    rows = [
        (x["order"], "normal" if x["conjugates"] == 1 else x["conjugates"], "yes" if x["core_free"] else "-", x["name"])
        for x in listed
    ]
    click.echo("\nOne subgroup from each conjugacy class:\n")
    echo_table(["order", "conjugates", "core-free", "subgroup"], rows, wrap=False)
    if len(listed) < count:
        click.echo(f"These are the largest {len(listed):,} of {count:,} classes. --limit {count} lists them all.")


def _echo_characters(facts: Record) -> None:
    names = facts["class_names"]
    rows = [["size", *facts["class_sizes"]]]
    rows += [[f"g^{prime}", *(names[x] for x in image)] for prime, image in facts["power_maps"].items()]
    rows += [[irrep["name"], *row] for irrep, row in zip(facts["irreps"], facts["character_table"], strict=True)]
    click.echo("\nCharacter table, where E(m) is exp(2πi/m):\n")
    echo_table(["class", *names], rows, wrap=False)


def echo_pair(certificate: Record) -> None:
    echo_table(["", *(summary.label(certificate[side]) for side in "ab"), ""], summary.invariant_rows(certificate))
    click.echo()
    echo_table(["Is it true that", ""], summary.question_rows(certificate))
    if lines := summary.bijection_lines(certificate):
        click.echo("\nThe strongest table bijection, from the first group to the second:")
        for line in lines:
            click.echo(fill(line, _WIDTH, initial_indent="  ", subsequent_indent="    "))
    click.echo("\n" + fill(summary.verdict_line(certificate), _WIDTH))


def echo_search(listed: Sequence["FoundPair"], counts: dict[str, int]) -> None:
    marks = ("published_screen", "strict", "brauer_pair")
    rows = [
        (
            "{},{}".format(*x.a),
            "{},{}".format(*x.b),
            x.verdict,
            *("yes" if getattr(x, key) else "-" for key in marks),
        )
        for x in listed
    ]
    if rows:
        echo_table(["first", "second", "verdict", "published screen", "strict", "Brauer"], rows, wrap=False)
        click.echo()
    click.echo(
        "Groups: {groups:,}. Pairs that share a character table: {same_table:,}; that pass the published screen: "
        "{published_screen:,}; matched: {matched:,}; strict: {strict:,}; Brauer: {brauer_pair:,}.".format(**counts)
    )
