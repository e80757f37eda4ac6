"""Pictures of the embedding: which blocks it lives in, and how it lays out the elements in each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from algebra.verified import Block, VerifiedGroup
from instruments.core.readings import Row, column
from instruments.core.spectra import Floats, ranks
from instruments.core.subject import Subject
from instruments.occupancy import block_shares, occupied_blocks, occupied_set
from study.figures.elements import Cosets, block_name, chosen_blocks, natural_order
from study.figures.sources import Lacking, network_of, seed_title
from study.figures.style import BLUE, LETTERS_PER_INCH, ORANGE, PALE, TEXT_WIDTH, key, new_axes, new_figure, styled
from study.seed import Seed

MOST_PLANES = 6
MOST_NAMED_POINTS = 60  # round a circle
MOST_NAMED_COSETS = 8
MOST_TICKS = 24  # with more blocks than this, only the occupied ones are named


@styled
def spectrum(source: Any, group: Any = None) -> Figure:
    """The share of the embedding's energy in each block, labelled by irrep or, in a cyclic group, by frequency.

    source: a Seed (whose weights are not needed), or a network. For logits alone, their energy is shown.
    group: that of a network. Without it, it is recovered from the answers.

    >>> spectrum(study.seeds[0]).savefig("spectrum.pdf")
    """
    if isinstance(source, Seed) and (blocks := source.readings.blocks):
        return draw_spectrum(source.group, blocks, seed_title(source))
    task, title = network_of(source, group)
    return draw_spectrum(task.group, occupied_set.on(Subject(task.model, task.group)).blocks, title)


@styled
def draw_spectrum(group: VerifiedGroup, blocks: list[Row], title: str) -> Figure:
    """From the `blocks` table of a network's readings."""
    whose = "embedding" if "embedding_energy" in blocks[0] else "logit"
    energy, occupied = column(blocks, f"{whose}_energy")[1:], column(blocks, "occupied")[1:]
    is_cyclic = group.frequencies is not None
    places = np.array(group.frequencies or range(len(blocks)))[1:]
    names = places.astype(str) if is_cyclic else np.array([block.name for block in group.blocks[1:]])

    figure = new_figure(min(TEXT_WIDTH, 3.4 + 0.16 * len(places)), 2.4, title)
    (axes,) = new_axes(figure)
    axes.bar(places, energy, color=np.where(occupied, BLUE, PALE).tolist())
    axes.hlines(ranks(group)[1:] / (group.order - 1), places - 0.5, places + 0.5, ORANGE, linewidth=1)
    named = occupied | (len(places) <= MOST_TICKS)
    is_crowded = len(places) * max(map(len, names)) > LETTERS_PER_INCH * (figure.get_figwidth() - 1)
    axes.set_xticks(places[named], names[named], rotation=90 if is_crowded else 0)
    axes.set(xlabel="frequency" if is_cyclic else "irrep, in order of degree", ylabel=f"share of {whose} energy")
    keys = [Patch(color=BLUE, label="occupied"), Patch(color=PALE, label="other"), key("noise", ORANGE, linewidth=1)]
    axes.legend(handles=keys, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, handlelength=1, borderpad=0)
    return figure


@styled
def embedding(source: Any, group: Any = None, *, blocks: Sequence[int | str | Block] | None = None) -> Figure:
    """The elements in the plane of the embedding that each block uses most: circles, polygons and clusters of cosets.

    source: a Seed, or a network. Of an MLP, the embedding of the left operand is shown.
    group: that of a network. Without it, it is recovered from the answers.
    blocks: by number or name. By default the occupied ones, up to six.

    The whole embedding is projected, so what other blocks write in a plane shows as scatter. Even noise makes a rough
    circle when there are many more features than elements, so each title gives the block's share of the energy.
    A sign has only one direction, which runs across.

    >>> embedding(study.seeds[0]).savefig("embedding.pdf")
    """
    task, title = network_of(source, group)
    group, subject = task.group, Subject(task.model, task.group)
    if "embedding" not in subject.offers:
        raise Lacking("this figure needs an embedding, and the model exposes none")
    shown = chosen_blocks(group, sorted(occupied_blocks.on(subject)[:MOST_PLANES]) if blocks is None else blocks)
    vectors = np.hsplit(subject.centred_embedding, subject.passes.embedding_sides)[0]
    columns = 2 if len(shown) == 4 else min(3, len(shown))
    figure = new_figure(0.5 + 2.15 * columns, 0.3 + 2.45 * -(-len(shown) // columns), title)
    for axes, block in zip(new_axes(figure, len(shown), columns, xticks=[], yticks=[]), shown, strict=True):
        cosets = _draw_plane(axes, group, block, vectors)
        colours = f"colours: {cosets.describe()}" if cosets.size > 1 else "colours: elements in order"
        axes.set_title(f"{block_name(group, block)}: {block_shares.on(subject)[0, block.index]:.0%}\n{colours}")
    return figure


def _draw_plane(axes: Axes, group: VerifiedGroup, block: Block, vectors: Floats) -> Cosets:
    """Returns the cosets that colour the points."""
    part = block.basis @ (block.basis.T @ vectors)
    directions = np.linalg.svd(part, full_matrices=False).Vh[: min(2, block.rank)].T
    points = vectors @ directions
    points /= np.linalg.norm(points, axis=1).max() or 1
    cosets = Cosets(group, block.kernel, "left") if block.degree == 1 else Cosets.of(group, part @ directions)
    place = np.argsort(natural_order(group))
    if block.rank == 1:  # a sign has one direction, so the elements are spread out along the other
        points = np.column_stack([points, np.random.default_rng(0).uniform(-0.6, 0.6, group.order)])

    if cosets.size == 1:
        colours, palette = place / group.order, "viridis"
    else:
        colours, palette = (cosets.number_of + 0.5) / max(10, cosets.count), "tab10" if cosets.count <= 10 else "turbo"
    axes.scatter(points[:, 0], points[:, 1], s=13, c=colours, cmap=palette, vmin=0, vmax=1, alpha=0.85, linewidths=0)
    is_circle = block.degree == 1 and block.rank == 2
    if block.rank > 1 and cosets.count <= (MOST_NAMED_POINTS if is_circle else MOST_NAMED_COSETS):
        _name_cosets(axes, cosets, points)
    axes.set(xlim=(-1.35, 1.35), ylim=(-1.35, 1.35), aspect="equal")
    axes.spines[:].set(visible=True, color=PALE)
    return cosets


def _name_cosets(axes: Axes, cosets: Cosets, points: Floats) -> None:
    """Each by its shortest name, a little outside its middle."""
    number_of, names = cosets.number_of, np.array(cosets.group.element_names)
    for number in range(cosets.count):
        middle = points[number_of == number].mean(0)
        radius = np.linalg.norm(points[number_of == number] - middle, axis=1).max()
        x, y = middle * (1 + (0.15 + min(radius, 0.15)) / (np.linalg.norm(middle) or 1))
        size = 7 if cosets.count <= MOST_NAMED_POINTS / 3 else 5
        axes.text(x, y, min(names[number_of == number], key=len), ha="center", va="center", size=size, clip_on=True)
