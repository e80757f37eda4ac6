"""A cell: one group under one set of settings, trained from seeds 0, 1, 2, ..."""

import hashlib
import json
from dataclasses import dataclass, replace
from typing import Any

from algebra import load_group
from algebra.verified import VerifiedGroup
from model.settings import Settings


@dataclass(frozen=True)
class Cell:
    name: str  # follows from the group's table and the settings, so changed settings make another cell
    group: str  # its label
    group_hash: str
    order: int
    settings: Settings
    seeds: int

    @classmethod
    def of(cls, group: VerifiedGroup, settings: Settings, seeds: int) -> "Cell":
        name = "_".join([_group_name(group), f"w{settings.width}", *_name_parts(changed_settings(settings, "width"))])
        return cls(name, group.label, group.hash, group.order, settings, seeds)

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> "Cell":
        return replace(cls(**record), settings=Settings.from_stored(record["settings"]))


def _group_name(group: VerifiedGroup) -> str:
    """`64_74` under the catalogue's numbering of the elements, and with part of the hash under any other."""
    if group.id is None:
        return f"{group.order}-{group.hash[:8]}"
    name = "{}_{}".format(*group.id)
    return name if load_group("{},{}".format(*group.id)).hash == group.hash else f"{name}-{group.hash[:8]}"


def changed_settings(settings: Settings, *ignored: str) -> dict[str, Any]:
    return {key: value for key, value in settings.changed().items() if key not in ignored}


def _name_parts(changed: dict[str, Any]) -> list[str]:
    """Words for the settings that have them, and one hash for all the rest."""
    rest = dict(changed)
    parts = [rest.pop(key) for key in ("architecture", "embedding", "activation", "protocol") if key in rest]
    if "epochs" in rest:
        parts.append(f"e{rest.pop('epochs')}")
    if rest:
        parts.append(hashlib.sha256(json.dumps(rest, sort_keys=True).encode()).hexdigest()[:8])
    return parts
