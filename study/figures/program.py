"""The picture of a network's program at work on one pair."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from algebra.verified import InputError, VerifiedGroup
from instruments.core.readings import Row
from instruments.core.spectra import Floats, Integers
from instruments.explain import Explanation, Stage, Term
from instruments.explain.program import Scorer
from instruments.explain.words.phrases import count, letters, listed
from study.figures.elements import block_name, by_nested_cosets, natural_order
from study.figures.sources import explanation_of
from study.figures.style import BLUE, GREY, INK, ORANGE, PALE, SMALL, TEXT_WIDTH, new_axes, new_figure, styled

MOST_WAVES = 8  # rows for the blocks of a program that is no sieve
NAMED_BLOCKS = 2  # a row with more blocks only counts them
BAR_HEIGHT = 0.4  # of a row's height, on either side of its zero

Pair = tuple[int | str, int | str]


class Vote(NamedTuple):
    """Some terms' scores for every candidate, less their mean, and each candidate's colour."""

    heading: str
    detail: str
    scores: Floats
    colours: list[str]
    cut: str = ""  # of a stage, such as "8 → 4"
    missing: bool = False  # the network lacks that stage


class Votes(NamedTuple):
    """All that the picture shows."""

    rows: list[Vote]
    place: int  # of the product among the candidates
    product: str
    axis: str  # what the candidates are, in words


@styled
def sieve(source: Any, group: Any = None, *, pair: Pair | None = None) -> Figure:
    """The program at work on one pair: each stage's vote on every candidate answer, and the sum of the votes.

    source: a Seed (whose weights are not needed), an Explanation, or a network or its logits.
    group: that of a network or logits. Without it, it is recovered from the answers.
    pair: two elements, by number or by name. By default, a fixed pair.

    The candidates are sorted so that those which a stage keeps stand together. A program of one stage, or of a cyclic
    group, has a row for each irrep or frequency instead. Each row has its own scale.

    >>> sieve(study.seeds[0]).savefig("sieve.pdf")
    """
    found, title = explanation_of(source, group)
    return draw_sieve(found, title, pair)


@styled
def draw_sieve(found: Explanation, title: str, pair: Pair | None = None) -> Figure:
    rows, place, product, axis = votes(found, pair)
    verdict = f"R² {found.r2:.2f}" + (", proved" if found.proved else "") + ("" if found.faithful else ", not faithful")
    figure = new_figure(TEXT_WIDTH, 1 + 0.42 * len(rows), f"{title}\nThe program's votes on one pair ({verdict})")
    (axes,) = new_axes(figure)
    for line, row in enumerate(rows):
        _draw_row(axes, line, row)
    axes.set(xlim=(-0.6, found.group.order - 0.4), ylim=(len(rows) - 0.5, -0.5), yticks=[], xlabel=axis)
    axes.set_xticks([place], [product])
    axes.spines[:].set_visible(False)
    if rows[0].cut:
        keys = {"kept by this stage": BLUE, "ruled out by it": ORANGE, "ruled out earlier": PALE}
        handles = [Patch(color=colour, label=label) for label, colour in keys.items()]
        figure.legend(handles=handles, loc="outside lower center", ncols=3, handlelength=1)
    return figure


def votes(found: Explanation, pair: Pair | None = None) -> Votes:
    """The votes of each stage, or of each block where there is no sieve, and then of the whole program."""
    group, stages = found.group, found.program.stages
    is_sieve = len(stages) > 1 and group.frequencies is None
    order = by_nested_cosets(group, [stage.after for stage in stages]) if is_sieve else natural_order(group)
    a, b = _example_pair(group, order) if pair is None else _given_pair(group, pair)
    product = group.table[a, b]
    errors = group.table[group.inverse[product], order]  # (ab)⁻¹c for each candidate c, from left to right
    only_product = np.where(order == product, BLUE, GREY).tolist()

    def vote(heading: str, terms: tuple[Term, ...]) -> Vote:
        scores = Scorer.of(terms, group.order).scores(np.array([a * group.order + b]))[0][order]
        return Vote(heading, count(len(terms), "term"), scores - scores.mean(), only_product)

    def stage_vote(stage: Stage, cells: Row) -> Vote:
        plain = vote(f"Stage {cells['stage']}", stage.terms)
        return plain._replace(
            detail=f"{_blocks_in_words(group, stage.blocks)}, {plain.detail}",
            colours=np.where(stage.after[errors], BLUE, np.where(stage.before[errors], ORANGE, PALE)).tolist(),
            cut=f"{stage.before.sum()} → {stage.candidates}",
            missing=not cells["present"],
        )

    if is_sieve:
        rows = [stage_vote(stage, cells) for stage, cells in zip(stages, found.readings.stages, strict=True)]
    else:
        rows = [vote(name[0].upper() + name[1:], terms) for name, terms in _terms_by_block(found).items() if terms]
    (x, y, c), names = letters(group), group.element_names
    arrangement = ", sorted by coset" if is_sieve else ""
    axis = f"the {group.order} candidates {c}{arrangement}, for {x} = {names[a]} and {y} = {names[b]}"
    place = int(np.argmax(order == product))
    return Votes([*rows, vote("Sum", found.program.terms)], place, f"{x}{y} = {names[product]}", axis)


def _example_pair(group: VerifiedGroup, order: Integers) -> tuple[int, int]:
    """One that is not special, and whose product lies a little off the middle of the picture."""
    a, product = int(natural_order(group)[group.order // 3]), order[3 * group.order // 5]
    return a, int(group.table[group.inverse[a], product])


def _given_pair(group: VerifiedGroup, pair: Pair) -> tuple[int, int]:
    known = {key: number for number, name in enumerate(group.element_names) for key in (number, name)}
    if not isinstance(pair, tuple | list) or len(pair) != 2 or any(x not in known for x in pair):
        example = group.element_names[-1]
        raise InputError(f"pair must be two elements: numbers below {group.order}, or names such as {example!r}")
    return known[pair[0]], known[pair[1]]


def _blocks_in_words(group: VerifiedGroup, blocks: tuple[int, ...]) -> str:
    if len(blocks) > NAMED_BLOCKS:
        return f"{len(blocks)} irreps"
    if len(blocks) > 1:
        return "irreps " + listed([group.blocks[j].name for j in blocks])
    return block_name(group, group.blocks[blocks[0]]) if blocks else "no irrep"


def _terms_by_block(found: Explanation) -> dict[str, tuple[Term, ...]]:
    group, terms = found.group, found.program.terms
    blocks = [block for stage in found.program.stages for block in stage.blocks]
    shown = blocks if len(blocks) <= MOST_WAVES else blocks[: MOST_WAVES - 1]
    if group.frequencies is not None:
        shown = sorted(shown, key=group.frequencies.__getitem__)
    parts = {block_name(group, group.blocks[j]): tuple(x for x in terms if x.main_block == j) for j in shown}
    rest = "side terms" if len(shown) == len(blocks) else f"{len(blocks) - len(shown)} more"
    return parts | {rest: tuple(x for x in terms if x.main_block not in shown)}


def _draw_row(axes: Axes, line: int, row: Vote) -> None:
    if row.cut:
        left = np.array(row.colours) != PALE
        axes.add_artist(Rectangle((left.argmax() - 0.5, line - 0.5), left.sum(), 1, color="#edf4fa", linewidth=0))
        cut = row.cut + "\nmissing" * row.missing
        _margin_text(axes, 1.012, line, cut, va="center", color=ORANGE if row.missing else INK)
    tops = line - BAR_HEIGHT * row.scores / (np.abs(row.scores).max() or 1)
    bars = [[(x - 0.42, line), (x - 0.42, y), (x + 0.42, y), (x + 0.42, line)] for x, y in enumerate(tops)]
    axes.add_collection(PolyCollection(bars, facecolors=row.colours, linewidths=0, snap=False, zorder=2))
    axes.axhline(line, color=GREY, linewidth=0.3)
    _margin_text(axes, -0.012, line, row.heading, ha="right", va="bottom", weight="bold")
    _margin_text(axes, -0.012, line + 0.06, row.detail, ha="right", va="top", size=SMALL)


def _margin_text(axes: Axes, x: float, line: float, text: str, **style: Any) -> None:
    axes.text(x, line, text, transform=axes.get_yaxis_transform(), **style)
