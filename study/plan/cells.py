"""A cell: one group under one set of settings, trained from seeds 0, 1, 2, ..."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from algebra import load_group
from algebra.verified import VerifiedGroup
from model.settings import Settings, declared_settings
from model.weights import parameter_count, weight_shapes

CELL_NAME = re.compile(r"\d[\w.+-]+")
# What a user typed is shown only if it is this plain, so that no page or spreadsheet can take it for code.
_PLAIN_TITLE = re.compile(r"[A-Za-z][\w(),^:. ]{0,23}")


@dataclass(frozen=True)
class Cell:
    name: str  # of its folder; it never changes
    group: str  # the group's label, such as SmallGroup(24,12)
    group_hash: str
    order: int
    settings: Settings
    seeds: int
    title: str = ""  # the user's own name for the group, such as S4
    relabel: int = 0  # what seeded the renumbering of its elements, if it is such a control
    earlier_ceilings: tuple[int, ...] = ()  # those that it was trained under before `epochs` was raised

    @classmethod
    def of(cls, group: VerifiedGroup, settings: Settings, seeds: int, typed: str = "", relabel: int = 0) -> Cell:
        name = "_".join([_group_name(group), *_setting_names(settings)])
        title = typed if _PLAIN_TITLE.fullmatch(typed) else ""
        return cls(name, group.label, group.hash, group.order, settings, seeds, title, relabel)

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Cell:
        fields = dict(record)
        fields["settings"] = Settings.from_stored(record["settings"])
        fields["earlier_ceilings"] = tuple(record.get("earlier_ceilings", ()))
        return cls(**fields)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"settings": self.settings.as_dict()}

    @property
    def weight_bytes(self) -> int:
        """The size of one checkpoint."""
        return 4 * parameter_count(weight_shapes(self.settings, self.order))

    @property
    def experiment(self) -> tuple[str, Settings]:
        """All that decides the path that a seed's weights take. The ceiling only says where that path is cut."""
        return self.group_hash, without_ceiling(self.settings)


def without_ceiling(settings: Settings) -> Settings:
    return settings.replace(epochs=declared_settings()["epochs"].default)


def _group_name(group: VerifiedGroup) -> str:
    """`64_74` under the catalogue's numbering of the elements, and with part of the hash under any other."""
    if group.id is None:
        return f"{group.order}-{group.hash[:8]}"
    name = "{}_{}".format(*group.id)
    return name if load_group("{},{}".format(*group.id)).hash == group.hash else f"{name}-{group.hash[:8]}"


def _setting_names(settings: Settings) -> list[str]:
    """The width, and each setting that is not at its default. The ceiling is left out, since it may be raised."""
    names = [f"w{settings.width}"]
    for key, value in without_ceiling(settings).changed().items():
        if declared_settings()[key].choices:
            names.append(value)
        elif key != "width":
            names.append(f"{key}-{value}")
    return [re.sub(r"[^\w.+-]", "", name) for name in names]


def differing_settings(all_settings: Sequence[Settings]) -> list[str]:
    """The names of the settings that take more than one value."""
    records = [settings.as_dict() for settings in all_settings]
    return [name for name in declared_settings() if len({x[name] for x in records if name in x}) > 1]


def originals_first(cells: Sequence[Cell]) -> list[Cell]:
    """In their order, but with a relabelled control last, and any numbering after the catalogue's own."""
    return sorted(cells, key=lambda cell: (cell.relabel > 0, "-" in cell.name.partition("_w")[0]))


def cell_labels(cells: Sequence[Cell]) -> dict[str, str]:
    """By cell name: its group and the settings in which the cells differ, as in `S4, train_fraction=0.5`.

    A default that most of the cells share is left unsaid, so that one unusual cell does not lengthen every label.
    """
    differing, declared = differing_settings([cell.settings for cell in cells]), declared_settings()
    counts = Counter((name, getattr(cell.settings, name)) for cell in cells for name in differing)
    unsaid = {
        (name, x) for (name, x), count in counts.items() if x == declared[name].default and 2 * count > len(cells)
    }
    labels: dict[str, str] = {}
    copies: Counter[str] = Counter()
    for cell in originals_first(cells):
        said = [item for item in cell.settings.as_dict().items() if item[0] in differing and item not in unsaid]
        parts = [cell.title or cell.group.removeprefix("SmallGroup"), *(f"{name}={_shown(x)}" for name, x in said)]
        label = ", ".join(parts)
        if cell.relabel or label in labels.values():  # only another numbering of the elements can repeat a label
            copies[label] += 1
            label += ", relabelled" if copies[label] == 1 else f", relabelled {copies[label]}"
        labels[cell.name] = label
    return labels


def _shown(value: Any) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
