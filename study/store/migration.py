"""Format 1 kept all of a seed's readings in one flat record. This parts them by checkpoint and instrument."""

from collections import defaultdict
from functools import cache
from typing import Any

from instruments.battery import find_measure, owner_of_column
from instruments.core.readings import ROW_KEYS
from study.store.manifests import ANALYSED, Manifest, snapshot_name

Record = dict[str, Any]

_TABLES = ("blocks", "quotients", "retention_curve", "subgroups", "accounts")
_ABLATION_COLUMNS = ("ablation_excess", "ablation_control_damage", "ablation_control_scale")

_owner_of_column = cache(owner_of_column)


@cache
def _owner_of_measure(name: str) -> str:
    return find_measure(name).instrument


def readings_from_format_1(record: Record, manifest: Manifest) -> Record:
    final = record["checkpoint"]["sha256"]
    stamp = {"version": record["version"], "code": record["code"]}
    for row in record["blocks"]:  # the two readings then shared one excess, which is now the published one
        row |= {f"published.{name}": row[name] for name in _ABLATION_COLUMNS if name in row}
    snapshots: dict[str, Record] = {}
    for moment in record["history"]:
        spectrum = [{"block": j, "embedding_energy": energy} for j, energy in enumerate(moment["embedding_energy"])]
        snapshots[snapshot_name(moment["epoch"])] = {"values": moment["values"], "blocks": spectrum}
    if record["memorised"] and manifest.progress.memorised_epoch is not None:
        snapshot = snapshots.setdefault(snapshot_name(manifest.progress.memorised_epoch), {"values": {}})
        snapshot["values"] = snapshot["values"] | record["memorised"]

    checkpoints = {ANALYSED: {"sha256": final, "parts": _by_instrument(record, stamp)}}
    for name in snapshots.keys() & manifest.checkpoints.keys():
        parts = _by_instrument(snapshots[name], stamp | {"against": final})
        checkpoints[name] = {"sha256": manifest.checkpoints[name]["sha256"], "parts": parts}
    return {"checkpoints": checkpoints}


def _by_instrument(flat: Record, stamp: Record) -> dict[str, Record]:
    parts: dict[str, Record] = defaultdict(lambda: dict(stamp))
    for kind in ("values", "undefined"):
        for name, value in flat.get(kind, {}).items():
            parts[_owner_of_measure(name)].setdefault(kind, {})[name] = value
    for table in _TABLES:
        rows, key = flat.get(table, []), ROW_KEYS.get(table)
        columns_of = defaultdict(list)
        for column in dict.fromkeys(column for row in rows for column in row if column != key):
            columns_of[_owner_of_column(table, column)].append(column)
        for owner, columns in columns_of.items():
            parts[owner][table] = [{x: row[x] for x in (key, *columns) if x in row} for row in rows]
    return dict(parts)
