"""The picture of one seed's training."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from algebra.verified import InputError
from instruments.battery import find_measure
from instruments.core.readings import Readings, Row
from model.training.progress import Progress, Scores
from study.figures.sources import seed_title
from study.figures.style import BLUE, GREEN, GREY, INK, ORANGE, TEXT_WIDTH, new_axes, new_figure, short_number, styled
from study.seed import Seed

_SNAPSHOT_LOSSES = {"restricted_loss": GREEN, "excluded_loss": ORANGE}
_AT_SNAPSHOTS: Any = {"marker": "o", "markersize": 2.5, "linewidth": 1}
FEW_DECADES = 300  # a run that spans a smaller ratio of epochs gets ticks between the powers of ten
LEAST_LOSS = 1e-9  # a loss can be rounded to zero, which a logarithmic axis cannot show


@styled
def progress(source: Any, *, measures: Sequence[str] = (), log: bool = True) -> Figure:
    """Loss and accuracy over training and, from the snapshots, the progress measures and each stage of the sieve.

    source: a Seed (whose weights are not needed), or what `train` returns, which has no snapshots' readings.
    measures: names of further measures that are taken on snapshots, such as "occupancy_tv". Each gets a panel.
    log: whether epochs are on a logarithmic axis.

    Dots mark snapshots. For more of them, train with a denser schedule, such as `snapshots="x1.2"`.

    >>> progress(study.seeds[0], measures=["occupancy_tv"]).savefig("progress.pdf")
    """
    if not isinstance(getattr(source, "progress", None), Progress):
        raise InputError("this figure is of one training run: give a seed, such as study.seeds[0]")
    if not isinstance(source, Seed):
        return draw_progress(source.progress, {}, [], "", measures, log)
    return draw_progress(source.progress, source.history, source.readings.stages, seed_title(source), measures, log)


@styled
def draw_progress(
    run: Progress,
    history: Mapping[int, Readings],
    stages: list[Row],
    title: str,
    measures: Sequence[str] = (),
    log: bool = True,
) -> Figure:
    """`stages` is the table of that name in the readings of the weights that the seed ended with."""
    first = 1 if log else 0
    history = {epoch: history[epoch] for epoch in sorted(history) if epoch >= first}
    if not (curve := [row for row in run.curve if row[0] >= first]):
        raise InputError("this seed has not been trained yet")
    epochs, *columns = np.array(curve).T
    scores = dict(zip(Scores._fields, columns, strict=True))
    extra = [find_measure(name) for name in ([measures] if isinstance(measures, str) else measures)]
    has_stages = len(stages) > 1 and any(readings.stages for readings in history.values())

    count = 2 + has_stages + len(extra)
    figure = new_figure(TEXT_WIDTH, 0.6 + 1.35 * count, title)
    panels = new_axes(figure, count)
    loss, accuracy, *others = panels
    loss.plot(epochs, scores["train_loss"].clip(LEAST_LOSS), color=GREY, label="training pairs")
    loss.plot(epochs, scores["test_loss"].clip(LEAST_LOSS), color=BLUE, label="test pairs")
    for name, colour in _SNAPSHOT_LOSSES.items():
        if values := _over_training(history, name):
            label = find_measure(name).label.lower()
            loss.plot(
                list(values), np.clip([*values.values()], LEAST_LOSS, None), color=colour, label=label, **_AT_SNAPSHOTS
            )
    loss.set(yscale="log", ylabel="loss")
    loss.yaxis.set(major_formatter=FuncFormatter(lambda x, _: f"{x:g}"), minor_locator=NullLocator())
    accuracy.plot(epochs, scores["train_accuracy"], color=GREY, label="training pairs")
    accuracy.plot(epochs, scores["clean_accuracy"], color=BLUE, label="clean test pairs")
    accuracy.set(ylim=(-0.03, 1.03), yticks=[0, 0.5, 1], ylabel="accuracy")
    if has_stages:
        _draw_stages(others.pop(0), history, stages)
    for axes, measure in zip(others, extra, strict=True):
        if not (values := _over_training(history, measure.name)):
            raise InputError(f"{measure.name} was not read on this seed's snapshots")
        axes.plot(list(values), list(values.values()), color=BLUE, label=measure.label, **_AT_SNAPSHOTS)
        if isinstance(measure.null, str) and (nulls := _over_training(history, measure.null)):
            axes.plot(list(nulls), list(nulls.values()), "--", color=GREY, label="its null")

    for axes in panels:
        axes.set_xscale("log" if log else "linear")
        axes.set_xlim(0.9 * min([epochs[0], *history]), 1.05 * max(epochs[-1], 1))
        axes.xaxis.set(major_formatter=FuncFormatter(lambda x, _: short_number(x)), minor_locator=NullLocator())
        if log and epochs[-1] < FEW_DECADES * epochs[0]:
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.tick_params(labelbottom=axes is panels[-1])
        if run.grok_epoch:
            axes.axvline(run.grok_epoch, color=INK, linestyle=":", linewidth=0.8, label="grokked" * (axes is accuracy))
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), handlelength=1.4, labelspacing=0.25)
    panels[-1].set_xlabel("epoch")
    return figure


def _over_training(history: Mapping[int, Readings], name: str) -> dict[int, float]:
    return {epoch: readings.values[name] for epoch, readings in history.items() if name in readings.values}


def _draw_stages(axes: Axes, history: Mapping[int, Readings], stages: list[Row]) -> None:
    tables = {epoch: readings.stages for epoch, readings in history.items() if len(readings.stages) == len(stages)}
    colours = matplotlib.colormaps["viridis"](np.linspace(0, 0.9, len(stages)))
    for place, (cells, colour) in enumerate(zip(stages, colours, strict=True)):
        label = f"stage {place + 1}: {cells['candidates_before']} → {cells['candidates']}"
        accuracies = [table[place]["network_accuracy"] for table in tables.values()]
        axes.plot(list(tables), accuracies, color=colour, label=label, **_AT_SNAPSHOTS)
    axes.set(ylim=(-0.03, 1.03), yticks=[0, 0.5, 1], ylabel="cuts made rightly")
