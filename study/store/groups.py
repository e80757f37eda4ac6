"""A study's own copy of each Cayley table, so that its folder needs no other file."""

import io
from pathlib import Path

import numpy as np

from algebra import group_from_table, load_group
from algebra.verified import InputError, VerifiedGroup
from cli_shared.files import write_atomically
from study.store.files import read_arrays


def _path(folder: Path, group_hash: str) -> Path:
    return folder / "groups" / f"{group_hash[:16]}.npz"


def read_group(folder: Path, group_hash: str, label: str) -> VerifiedGroup:
    path = _path(folder, group_hash)
    stored = read_arrays(path)
    if not stored and label.startswith("SmallGroup") and (group := load_group(label)).hash == group_hash:
        return group
    damaged = InputError(f"{path} is not the table of {label}: name the group again in `study run` to restore it")
    try:
        names = stored["names"].tolist() if "names" in stored else None
        group = group_from_table(stored["table"], names)
    except (KeyError, InputError) as error:
        raise damaged from error
    if group.hash != group_hash:
        raise damaged
    return group


def keep_group(folder: Path, group: VerifiedGroup) -> None:
    """Write the table and the names of its elements, unless the table is there already."""
    path = _path(folder, group.hash)
    if not np.array_equal(read_arrays(path).get("table", ()), group.table):
        data = io.BytesIO()
        np.savez_compressed(data, table=group.table.astype("<i2"), names=np.array(group.element_names))
        write_atomically(path, data.getvalue())
