"""Pictures of what a neuron or a head does on every pair (a, b)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from algebra.verified import InputError, VerifiedGroup
from instruments.core.spectra import Floats, block_energies
from instruments.core.subject import Subject
from instruments.explain.words.phrases import letters
from model.architectures import Network
from model.settings import require_whole_number
from study.figures.elements import Cosets, block_name
from study.figures.sources import Lacking, network_of
from study.figures.style import SMALL, new_axes, new_figure, styled

MOST_NEURONS = 6  # shown by default
LEAST_SHARE = 0.01  # of the neurons' energy, for a block's neurons to be shown by default
MOST_RULED_COSETS = 16


@styled
def neurons(
    source: Any, group: Any = None, *, numbers: int | Sequence[int] | None = None, site: str = "post"
) -> Figure:
    """Neurons' activations on every pair, with a and b each sorted by the cosets that the neuron reads.

    source: a Seed, or a network.
    group: that of a network. Without it, it is recovered from the answers.
    numbers: of the neurons, counted on from layer to layer. By default the strongest of each of the leading blocks.
    site: "post" or "pre": after or before the activation function.

    Where a neuron reads no cosets, the elements come as powers of a generator, so a cyclic group shows its waves.

    >>> neurons(study.seeds[0], numbers=[0, 1]).savefig("neurons.pdf")
    """
    if site not in ("pre", "post"):
        raise InputError(f"site must be 'pre' or 'post', not {site!r}")
    task, title = network_of(source, group)
    group, subject = task.group, Subject(task.model, task.group)
    if "neurons" not in subject.offers:
        raise Lacking("this figure needs neurons, and the model exposes none")
    by_operand = np.vstack([np.hstack([table.mean(2), table.mean(1)]) for table in subject.tables("pre")])
    of_a, of_b = np.vsplit(by_operand.T, 2)
    energies = (block_energies(group, of_a) + block_energies(group, of_b))[1:]  # [block - 1, neuron]
    if numbers is None:
        shown = _leading_neurons(energies, np.concatenate([table.var((1, 2)) for table in subject.tables("post")]))
    else:
        last = subject.widths["pre"] - 1
        shown = [require_whole_number("a neuron's number", x, 0, last) for x in np.ravel(numbers).tolist()]
    if not shown:
        raise Lacking("there is no neuron to show")

    when = "after" if site == "post" else "before"
    figure, panels = _square_panels(len(shown), f"{title}\nNeurons {when} the activation function")
    tables = (table for chunk in subject.tables("post" if site == "post" else "pre") for table in chunk)
    kept = {number: table.copy() for number, table in enumerate(tables) if number in shown}
    for axes, number in zip(panels, shown, strict=True):
        table, own = kept[number], energies[:, number]
        top = np.abs(table).max() or 1
        colours = {"cmap": "Blues", "vmin": 0} if table.min() >= 0 else {"cmap": "RdBu", "vmin": -top}
        image = _draw_table(axes, group, table, of_a[:, number], of_b[:, number], vmax=top, **colours)
        figure.colorbar(image, shrink=0.6, aspect=14, pad=0.02).ax.tick_params(labelsize=SMALL, length=2)
        block = group.blocks[1 + own.argmax()]
        axes.set_title(f"neuron {number}\n{own.max() / (own.sum() or 1):.0%} in {block_name(group, block)}")
    return figure


def _leading_neurons(energies: Floats, strength: Floats) -> list[int]:
    """For each block whose neurons vary most, the one of them that varies most. They come in the blocks' order."""
    home = energies.argmax(0)
    totals = np.bincount(home, strength)
    leading = [j for j in np.argsort(-totals)[:MOST_NEURONS] if totals[j] > LEAST_SHARE * totals.sum()]
    return [int(np.where(home == j, strength, -1).argmax()) for j in sorted(leading)]


@styled
def attention(source: Any, group: Any = None, *, layer: int = 0) -> Figure:
    """How much each head attends from the last position to the left operand, on every pair, sorted by coset.

    source: a Seed of a transformer, or such a network.
    group: that of a network. Without it, it is recovered from the answers.
    layer: counted from 0.

    Each title gives the head's mean attention to the two operands. What is left goes to other tokens, such as "=".

    >>> attention(study.seeds[0]).savefig("attention.pdf")
    """
    task, title = network_of(source, group)
    group, network = task.group, getattr(task.model, "inner", task.model)
    sites = [x for x in network.activations(0, 0) if x.endswith(".pattern")] if isinstance(network, Network) else []
    if not isinstance(network, Network) or not sites:
        raise Lacking("this figure needs attention, and the model has none that can be read")
    site = sites[require_whole_number("layer", layer, 0, len(sites) - 1)]
    pattern = network.activations(task.left[:, None], task.right, sites=[site])[site]  # [pair, head, query, key]
    template = getattr(network, "template", ("a", "b"))  # an imported transformer may lay out its input otherwise
    operands = [template.index("a"), template.index("b")]
    from_last = pattern[:, :, -1, operands].permute(1, 2, 0).unflatten(-1, (group.order, -1)).detach().double().numpy()

    a, b, _ = letters(group)
    figure, panels = _square_panels(len(from_last), title + (f", layer {layer}" if len(sites) > 1 else ""))
    for head, (axes, (to_a, to_b)) in enumerate(zip(panels, from_last, strict=True)):
        image = _draw_table(axes, group, to_a, to_a.mean(1), to_a.mean(0), cmap="RdBu", vmin=0, vmax=1)
        axes.set_title(f"head {head}: {to_a.mean():.0%} to {a}, {to_b.mean():.0%} to {b}")
    bar = figure.colorbar(image, ax=panels, shrink=0.6, ticks=[0, 0.5, 1], label=f"attention to {a}")
    bar.ax.tick_params(labelsize=SMALL, length=2)
    return figure


def _square_panels(count: int, title: str) -> tuple[Figure, list[Axes]]:
    columns = 2 if count == 4 else min(3, count)
    figure = new_figure(max(4.2, 1.0 + 2.15 * columns), 0.2 + 2.4 * -(-count // columns), title)
    return figure, new_axes(figure, count, columns, xticks=[], yticks=[])


def _draw_table(
    axes: Axes, group: VerifiedGroup, table: Floats, of_a: Floats, of_b: Floats, **colours: Any
) -> AxesImage:
    """A table [a, b], with each axis sorted by the cosets on which the given function of that operand is constant."""
    orders = []
    sides = zip((of_a, of_b), letters(group), (axes.yaxis, axes.xaxis), (axes.axhline, axes.axvline), strict=False)
    for values, letter, axis, rule in sides:
        cosets = Cosets.of(group, values[:, None])
        orders.append(cosets.sorted_elements(values))
        has_cosets = 1 < cosets.size < group.order
        axis.set_label_text(f"{letter}: {cosets.describe()}" if has_cosets else letter, size=SMALL)
        if has_cosets and cosets.count <= MOST_RULED_COSETS:
            for edge in range(cosets.size, group.order, cosets.size):
                rule(edge - 0.5, color="black", linewidth=0.3, alpha=0.5)
    axes.spines[:].set_visible(True)
    return axes.imshow(table[np.ix_(*orders)], interpolation="none", **colours)
