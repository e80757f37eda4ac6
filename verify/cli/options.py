"""Options and checks that several commands share."""

import os
import re
from pathlib import Path

import click

from cli_shared.commands import Refusal

OUTPUT_FILE = click.Path(dir_okay=False, path_type=Path)


def parse_orders(_context: click.Context, _option: click.Parameter, text: str | None) -> list[int]:
    from algebra.smallgroups import LARGEST_ORDER

    orders: set[int] = set()
    for part in [] if text is None else text.split(","):
        if not (found := re.fullmatch(r"\s*(\d{1,9})\s*(?:(?:-|–|\.\.|:)\s*(\d{1,9})\s*)?", part)):
            raise Refusal(f"--orders takes an order or a range, such as 64 or 21-255, not {part[:40]!r}")
        low, high = int(found[1]), int(found[2] or found[1])
        if not 1 <= low <= high <= LARGEST_ORDER:
            raise Refusal(f"--orders must run upwards, within the catalogue's 1-{LARGEST_ORDER}, not {part.strip()}")
        orders.update(range(low, high + 1))
    return sorted(orders)


def require_spare(out: Path | None, texts: tuple[str, ...]) -> None:
    if out and out.exists():
        if not out.is_file():
            raise Refusal(f"{out} is not an ordinary file")
        if any(os.path.isfile(text) and out.samefile(text) for text in texts):
            raise Refusal(f"that would overwrite {out}, which holds a group that you gave")
