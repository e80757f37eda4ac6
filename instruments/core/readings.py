"""What an instrument returns."""

import math
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Row = dict[str, Any]

TABLES = ("blocks", "quotients", "retention_curve", "neurons", "subgroups", "accounts", "stages", "circuits")

# Several instruments write to these tables. Each numbers its rows under this column, which belongs to them all.
ROW_KEYS = {"blocks": "block", "neurons": "neuron", "stages": "stage"}

_PRINTED_VALUES = 6


@dataclass(repr=False)
class Readings:
    """Plain data, ready for JSON.

    values: the measures that could be taken, by name.
    undefined: the others, each with the reason.
    program: the program that was extracted from the network, if one was.

    The other fields are the `TABLES`. Each is a list of rows, and a row lacks the cells that are undefined for it.

    >>> Readings().record(accuracy=1).decline("the group is simple", "quotient_order")
    <Readings: 1 measured, 1 undefined
      accuracy=1>
    """

    values: dict[str, float] = field(default_factory=dict)
    undefined: dict[str, str] = field(default_factory=dict)
    blocks: list[Row] = field(default_factory=list)
    quotients: list[Row] = field(default_factory=list)
    retention_curve: list[Row] = field(default_factory=list)
    neurons: list[Row] = field(default_factory=list)
    subgroups: list[Row] = field(default_factory=list)
    accounts: list[Row] = field(default_factory=list)
    stages: list[Row] = field(default_factory=list)
    circuits: list[Row] = field(default_factory=list)
    program: dict[str, Any] | None = None

    def __repr__(self) -> str:
        shown = [f"{name}={value:.3g}" for name, value in list(self.values.items())[:_PRINTED_VALUES]]
        if len(self.values) > _PRINTED_VALUES:
            shown.append("...")
        lines = textwrap.wrap(", ".join(shown), width=100)
        if tables := [f"{name} ({len(getattr(self, name))})" for name in TABLES if getattr(self, name)]:
            lines.append("tables (rows): " + ", ".join(tables))
        heading = f"Readings: {len(self.values)} measured, {len(self.undefined)} undefined"
        return "<" + "\n  ".join([heading, *lines]) + ">"

    def record(self, prefix: str = "", /, **values: Any) -> Readings:
        """Store each value under the prefix and its name. One that is not finite is declined."""
        for name, value in values.items():
            if np.isfinite(value):
                self.values[prefix + name] = float(value)
            else:
                self.decline("it is a ratio to something that is zero in this network", prefix + name)
        return self

    def decline(self, reason: str, *names: str) -> Readings:
        """Note why the named measures have no value."""
        self.undefined |= dict.fromkeys(names, reason)
        return self


def row(**cells: Any) -> Row:
    """A table row of Python's own types, without the cells that are NaN."""
    plain = {key: cell.item() if isinstance(cell, np.generic) else cell for key, cell in cells.items()}
    return {key: cell for key, cell in plain.items() if not (isinstance(cell, float) and math.isnan(cell))}


def rows(index: str, **columns: Any) -> list[Row]:
    """The rows of a table that is given by its columns, numbered under `index`."""
    table = []
    for number, cells in enumerate(zip(*columns.values(), strict=True)):
        table.append(row(**{index: number}, **dict(zip(columns, cells, strict=True))))
    return table


def column(table: Iterable[Row], name: str, where_undefined: Any = np.nan) -> np.ndarray:
    """One column of a table, as an array."""
    return np.array([cells.get(name, where_undefined) for cells in table])


def combine(parts: Iterable[Readings]) -> Readings:
    """Join several instruments' readings of one network. Where two write to a table, their rows line up."""
    whole = Readings()
    for part in parts:
        whole.values |= part.values
        whole.undefined |= part.undefined
        whole.program = part.program or whole.program
        for name in TABLES:
            table, more = getattr(whole, name), getattr(part, name)
            if not table:
                table.extend(dict(cells) for cells in more)
            elif more:
                for cells, further_cells in zip(table, more, strict=True):
                    cells.update(further_cells)
    return whole
