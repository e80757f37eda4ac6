"""Words as files, and what `study track --out` writes."""

import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from algebra.verified import GroupLike, InputError
from cli_shared.files import write_atomically, write_csv, write_json
from model.sequences import CSV_HEADING, Multiply, Words, draw_words, require_few_tokens, word_batches

if TYPE_CHECKING:
    from instruments.tracking import Tracking


def csv_text(batches: Iterable[Words], seed: int) -> Iterator[str]:
    yield CSV_HEADING
    for batch in batches:
        yield batch.csv_rows(seed)


def write_words(
    path: str | Path,
    group: GroupLike,
    count: int,
    length: int,
    seed: int = 0,
    generators: Iterable[int | str] | str | None = None,
    multiply: Multiply = "right",
) -> None:
    """Write the words of `draw_words`: as arrays `inputs` and `targets` to an .npz file, or as a .csv file.

    >>> write_words("s5.csv", load_group("S5"), count=10_000, length=64)
    """
    path, request = Path(path), (group, count, length, seed, generators, multiply)
    content = io.BytesIO()
    if path.suffix.lower() == ".npz":
        inputs, targets = draw_words(*request)
        np.savez(content, inputs=inputs, targets=targets)
    elif path.suffix.lower() == ".csv":
        batches = word_batches(*request)
        require_few_tokens(count, length)
        content.writelines(text.encode() for text in csv_text(batches, seed))
    else:
        raise InputError(f"{path} must end in .csv or .npz")
    write_atomically(path, content.getvalue())


def write_tracking(tracking: "Tracking", folder: Path) -> None:
    """tracking.json, tracking.csv with a row for each position, and the figure tracking.svg."""
    import pandas as pd

    table = pd.DataFrame(tracking.positions).drop(columns="members")
    write_json(folder / "tracking.json", tracking.as_dict())
    write_csv(folder / "tracking.csv", table)
    write_atomically(folder / "tracking.svg", _figure(tracking))


def _figure(tracking: "Tracking") -> bytes:
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    positions = tracking.positions
    places = [x.position for x in positions]
    figure = Figure(figsize=(7, 5), layout="constrained")
    above, below = figure.subplots(2, sharex=True)
    above.plot(places, [x.accuracy for x in positions], ".-", label="the model")
    above.step(places, [1 / x.subgroup_order for x in positions], "--", where="mid", label="1 / subgroup's order")
    above.plot(places, [x.blind_accuracy for x in positions], ":", color="grey", label="a blind guess")
    above.set(title=tracking.group.label, ylabel="accuracy", ylim=(0, 1.05))
    above.legend(frameon=False)
    orders = [x.subgroup_order for x in positions]
    ticks = sorted({1, *orders, tracking.group.order})
    below.step(places, orders, ".-", where="mid")
    below.set(xlabel="position", ylabel="order of the errors' subgroup", yscale="log")
    below.set_yticks(ticks, labels=map(str, ticks))
    below.minorticks_off()
    below.xaxis.set_major_locator(MaxNLocator(integer=True))
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None})
    return image.getvalue()
