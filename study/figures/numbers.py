"""Numbers as figures and reports print them."""

from collections.abc import Sequence
from typing import Any

import pandas as pd


def number(value: Any) -> str:
    """Three decimals or three figures, whichever is shorter; a dash for none."""
    if pd.isna(value):
        return "–"
    if value == round(value) or abs(value) >= 100:
        return f"{round(value):,}"
    return f"{round(value, 3) + 0:.{3 - (abs(value) >= 1) - (abs(value) >= 10)}f}"


def interval(value: Any, low: Any, high: Any) -> str:
    """A value, with the ends of its interval in brackets if it has one."""
    return number(value) + ("" if pd.isna(low) or low == high else f" [{number(low)}, {number(high)}]")


def span(values: Sequence[float]) -> str:
    """From the least to the greatest, such as `3 to 12`."""
    least, greatest = number(min(values)), number(max(values))
    return least if least == greatest else f"{least} to {greatest}"
