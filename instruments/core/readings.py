"""What an instrument returns."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Row = dict[str, Any]

PUBLISHED = "published."


@dataclass
class Readings:
    """Plain data, ready for JSON. A measure is in `values`, or in `undefined` with the reason.

    In the tables, a row lacks the keys that are undefined for it.
    """

    values: dict[str, float] = field(default_factory=dict)
    undefined: dict[str, str] = field(default_factory=dict)
    blocks: list[Row] = field(default_factory=list)
    quotients: list[Row] = field(default_factory=list)
    retention_curve: list[Row] = field(default_factory=list)
    neurons: list[Row] = field(default_factory=list)
    subgroups: list[Row] = field(default_factory=list)
    accounts: list[Row] = field(default_factory=list)

    def record(self, prefix: str = "", /, **values: Any) -> "Readings":
        for name, value in values.items():
            if np.isfinite(value):
                self.values[prefix + name] = float(value)
            else:
                self.decline("it is a ratio to something that is zero in this network", prefix + name)
        return self

    def decline(self, reason: str, *names: str) -> "Readings":
        self.undefined |= dict.fromkeys(names, reason)
        return self


def row(**cells: Any) -> Row:
    """A table row of Python's own types, without the cells that are NaN."""
    plain = {key: cell.item() if isinstance(cell, np.generic) else cell for key, cell in cells.items()}
    return {key: cell for key, cell in plain.items() if cell == cell}


def rows(index: str, **columns: Any) -> list[Row]:
    """The rows of a table that is given by its columns, numbered under `index`."""
    cells = enumerate(zip(*columns.values(), strict=True))
    return [row(**{index: number}, **dict(zip(columns, line, strict=True))) for number, line in cells]


def combine(parts: Iterable[Readings], published: bool = True) -> Readings:
    """Join several instruments' readings, with or without the published ones."""

    def wanted(cells: Row) -> Row:
        return {key: cell for key, cell in cells.items() if published or not key.startswith(PUBLISHED)}

    whole = Readings()
    for part in parts:
        whole.values |= wanted(part.values)
        whole.undefined |= wanted(part.undefined)
        for name in ("blocks", "quotients", "retention_curve", "neurons", "subgroups", "accounts"):
            table, more = getattr(whole, name), getattr(part, name)
            if more:
                table[:] = [a | wanted(b) for a, b in zip(table or [{}] * len(more), more, strict=True)]
    return whole
