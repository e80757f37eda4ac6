"""A seed's stored readings. Each instrument's reading of each checkpoint is kept apart, under its version.

So a changed instrument is taken again alone, and a reading outlives the weights that it was taken from.
"""

from collections.abc import Collection, Iterable
from dataclasses import asdict
from typing import Any

from instruments.battery import INSTRUMENTS, wanted
from instruments.core.readings import Readings, combine
from study.store.files import read_packed, write_packed
from study.store.manifests import Manifest
from study.store.migration import readings_from_format_1
from study.store.seeds import READINGS, SeedFolder

# The fields of a Readings that are not empty, with `version` and `code`. A snapshot's has `against` too: the hash
# of the final weights whose blocks and program it was read against. A user's own measure has its `declaration`.
Part = dict[str, Any]

_NOT_READINGS = ("version", "code", "against", "declaration")


def make_part(readings: Readings, version: int, code: str, is_snapshot: bool = False) -> Part:
    """What is kept of one instrument's readings. Neurons are too many to keep: `study inspect` lists them."""
    fields = asdict(readings) | {"neurons": None}
    if is_snapshot:
        spectrum = [
            {"block": x["block"], "embedding_energy": x["embedding_energy"]}
            for x in readings.blocks
            if "embedding_energy" in x
        ]
        fields = {"values": readings.values, "blocks": spectrum, "stages": readings.stages}
    return {name: field for name, field in fields.items() if field} | {"version": version, "code": code}


def joined(parts: Iterable[Part]) -> Readings:
    return combine(Readings(**{key: x for key, x in part.items() if key not in _NOT_READINGS}) for part in parts)


class SeedReadings:
    """Those readings in a seed's file that describe the checkpoints in its manifest."""

    def __init__(self, seed: SeedFolder, manifest: Manifest) -> None:
        self._path, self._manifest = seed.path / READINGS, manifest
        record = read_packed(self._path) or {"checkpoints": {}}
        if "checkpoints" not in record:
            record = readings_from_format_1(record, manifest)
        self._parts: dict[str, dict[str, Part]] = {
            name: stored["parts"]
            for name, stored in record["checkpoints"].items()
            if name in manifest.checkpoints and manifest.checkpoints[name]["sha256"] == stored["sha256"]
        }

    @property
    def final(self) -> dict[str, Part]:
        """The readings of the weights that the seed ended with, by instrument."""
        return self._parts.get(self._manifest.final_name or "", {})

    @property
    def final_sha256(self) -> str:
        return self._manifest.final["sha256"] if self._manifest.final else ""

    @property
    def measured(self) -> bool:
        return any(name in INSTRUMENTS for name in self.final)

    @property
    def history(self) -> dict[int, dict[str, Part]]:
        """By epoch: the readings that follow the seed through its snapshots."""
        found = {epoch: self._taken_at(name, "snapshots") for epoch, name in self._manifest.snapshots.items()}
        return {epoch: parts for epoch, parts in found.items() if parts}

    @property
    def memorised(self) -> dict[str, Part]:
        """The readings of the first snapshot that fitted the training set."""
        return self._taken_at(self._memorised_name, "memorised")

    @property
    def _memorised_name(self) -> str:
        epoch = self._manifest.progress.memorised_epoch
        return "" if epoch is None else self._manifest.snapshots.get(epoch, "")

    def _taken_at(self, name: str, moment: str) -> dict[str, Part]:
        parts = self._parts.get(name, {})
        return {x: part for x, part in parts.items() if x in INSTRUMENTS and moment in INSTRUMENTS[x].moments}

    def lacking(self, published: bool) -> dict[str, list[str]]:
        """By checkpoint: the instruments that have not read it, or have changed since."""
        manifest = self._manifest
        if not manifest.final_name or manifest.progress.status == "diverged":
            return {}
        published = published and manifest.analysed
        asked = {manifest.final_name: wanted(published, "analysed")}
        asked |= {name: wanted(published, "snapshots") for name in manifest.snapshots.values()}
        if name := self._memorised_name:
            asked[name] = list(dict.fromkeys([*asked[name], *wanted(published, "memorised")]))
        lacking = {name: self._outdated(name, names) for name, names in asked.items()}
        return {name: names for name, names in lacking.items() if names}

    def _outdated(self, checkpoint: str, instruments: Collection[str]) -> list[str]:
        parts = self._parts.get(checkpoint, {})
        return [
            name
            for name in instruments
            if name not in parts
            or parts[name]["version"] < INSTRUMENTS[name].version
            or parts[name].get("against", self.final_sha256) != self.final_sha256
        ]

    def add(self, found: dict[str, dict[str, Part]]) -> None:
        """Store parts, given by checkpoint and instrument. All that they do not replace stays."""
        manifest = self._manifest
        for name, parts in found.items():
            against = {} if name == manifest.final_name else {"against": self.final_sha256}
            self._parts.setdefault(name, {}).update({x: part | against for x, part in parts.items()})
        stored = {
            name: {"sha256": manifest.checkpoints[name]["sha256"], "parts": parts}
            for name, parts in self._parts.items()
        }
        write_packed(self._path, {"checkpoints": stored})
