"""Campaign files: TOML that lists groups and settings. The presets are such files."""

import re
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from algebra.verified import InputError
from model.settings import declared_settings, require_known_keys

PRESETS = {path.stem: path for path in sorted((Path(__file__).parents[1] / "presets").glob("*.toml"))}
MOST_BYTES = 2**20

GROUP_KEYS = ("group", "groups")
_OTHER_KEYS = ("seeds", "relabel")


class Entry(NamedTuple):
    """Some groups, and the values that they are to be trained with."""

    values: dict[str, Any]
    place: str = ""  # where it was written, for messages
    beside: Path | None = None  # the folder in which to look for the files that it names


class CampaignFile(NamedTuple):
    shared: dict[str, Any]  # the values at the top of the file, which apply to every cell
    entries: list[Entry]
    replication: bool | None


def preset_path(name: str) -> Path:
    if name.lower() not in PRESETS:
        raise InputError(f"there is no preset {name!r}; the presets are {', '.join(PRESETS)}")
    return PRESETS[name.lower()]


def read_campaign_file(path: Path) -> CampaignFile:
    top = _parse(path)
    shared_keys = [*declared_settings(), *_OTHER_KEYS]
    require_known_keys(top, [*shared_keys, *GROUP_KEYS, "cell", "replication"], str(path))
    if not isinstance(top.get("replication", False), bool):
        raise InputError(f"{path}: replication must be true or false, not {top['replication']!r}")

    entries = []
    if groups := {key: top[key] for key in GROUP_KEYS if key in top}:
        entries.append(Entry(groups, str(path), path.parent))
    for number, cell in enumerate(_cell_tables(top, path), start=1):
        place = f"{path}, cell {number}"
        require_known_keys(cell, [*shared_keys, *GROUP_KEYS], place)
        entries.append(Entry(cell, place, path.parent))
    return CampaignFile({key: top[key] for key in shared_keys if key in top}, entries, top.get("replication"))


def _parse(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path} is over {MOST_BYTES:,} bytes, too large for a campaign file")
    try:
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text, which TOML must be: save it as UTF-8") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}{_faulty_line(text, str(error))}") from error


def _faulty_line(text: str, message: str) -> str:
    """The line that tomllib's message points to, with curly quotes and invisible characters spelt out."""
    place = re.search(r"at line (\d+)", message)
    if not place:
        return ""
    line = text.split("\n")[int(place[1]) - 1].strip()[:100]
    return f'. That line is {line!a}. Write one as in groups = ["S5", "64,74"], with plain spaces and straight quotes'


def _cell_tables(top: dict[str, Any], path: Path) -> list[dict[str, Any]]:
    cells = top.get("cell", [])
    if isinstance(cells, dict):  # a lone [cell]
        return [cells]
    if not isinstance(cells, list) or not all(isinstance(cell, dict) for cell in cells):
        raise InputError(f"{path}: write each cell as a table under its own [[cell]] line")
    return cells
