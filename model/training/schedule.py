"""At which epochs a run keeps a snapshot of its weights."""

import math
import re
from dataclasses import dataclass
from typing import Any

from algebra.verified import InputError

FIRST_SNAPSHOT = 20  # after epoch 0, in a geometric schedule
MOST_SNAPSHOTS = 5_000  # of one seed: 3 GB for the default network


@dataclass(frozen=True)
class Schedule:
    """Snapshots from epoch 0 on, `every` so many epochs or at epochs that grow by a `ratio`. With neither, none.

    >>> Schedule.parse("x2").epochs(100), Schedule.parse(50).epochs(100), Schedule.parse("none").epochs(100)
    ([0, 20, 40, 80], [0, 50, 100], [])
    """

    every: int = 0
    ratio: float = 0.0

    @classmethod
    def parse(cls, value: Any) -> Schedule:
        text = str(value).strip().lower()
        if text == "none":
            return cls()
        if (found := re.fullmatch(r"(?:every[ -]*)?(\d{1,9})", text)) and int(found[1]) > 0:
            return cls(every=int(found[1]))
        if (found := re.fullmatch(r"[x×] *(\d{1,9}(?:\.\d+)?)", text)) and float(found[1]) > 1:
            return cls(ratio=float(found[1]))
        raise InputError(
            f"snapshots must be a ratio above 1 such as 'x1.5', an interval such as 500, or 'none', not {value!r}"
        )

    def __str__(self) -> str:
        if self.ratio:
            return f"x{self.ratio}".removesuffix(".0")
        return str(self.every or "none")

    @property
    def keeps_any(self) -> bool:
        return bool(self.every or self.ratio)

    def after(self, epoch: int) -> int | None:
        """The epoch of the snapshot that follows the one at `epoch`."""
        if self.ratio:
            return max(round(self.ratio * epoch), epoch + 1, FIRST_SNAPSHOT)
        return epoch + self.every if self.every else None

    def epochs(self, last: int, most: float = math.inf) -> list[int]:
        """The epochs of the snapshots up to epoch `last`, or of the first `most` of them."""
        found: list[int] = []
        epoch = 0 if self.keeps_any else None
        while epoch is not None and epoch <= last and len(found) < most:
            found.append(epoch)
            epoch = self.after(epoch)
        return found

    def require_few(self, ceiling: int) -> None:
        # The snapshot at epoch 0 is not counted, so that a round ceiling over a round interval is within the limit.
        if len(self.epochs(ceiling, most=MOST_SNAPSHOTS + 2)[1:]) > MOST_SNAPSHOTS:
            raise InputError(
                f"snapshots = {self} would keep over {MOST_SNAPSHOTS:,} snapshots of a seed in {ceiling:,} epochs: "
                "space them further apart, or lower epochs"
            )
