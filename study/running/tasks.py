"""What a worker computes. Nothing here touches a study's files, so workers need no shared disk."""

import time
from dataclasses import asdict
from typing import Any, NamedTuple

from algebra.verified import VerifiedGroup
from model.settings import Settings
from model.training.run import Run
from model.training.split import seed_split
from model.weights import Flat
from study.store.version import code_version

Record = dict[str, Any]


class Trained(NamedTuple):
    runs: list[Run]
    seconds: float
    trainer: str  # the code version and the device


def train_slice(group: VerifiedGroup, runs: list[Run], device: str, seconds: float) -> Trained:
    from copy import deepcopy

    from model.training.loop import advance

    # A worker keeps a task's arguments, and must be able to start it again from them.
    runs, start = deepcopy(runs), time.monotonic()
    advance(group, runs, device, seconds)
    return Trained(runs, time.monotonic() - start, f"{code_version()} on {device}")


def capacity(settings: Settings, order: int, device: str) -> int:
    from model.engines.batched import batch_capacity
    from model.training.loop import torch_device

    return batch_capacity(settings, order, torch_device(device))


def measure_seed(
    group: VerifiedGroup,
    settings: Settings,
    seed: int,
    analysed: Flat,
    snapshots: dict[int, Flat],
    memorised_epoch: int | None,
) -> Record:
    from instruments import battery
    from instruments.core.readings import combine
    from instruments.core.subject import Subject
    from model.training.loop import network_from_flat, one_core

    split = seed_split(group, settings, seed)
    networks = {epoch: network_from_flat(settings, group.order, flat) for epoch, flat in snapshots.items()}
    with one_core():
        final = Subject(network_from_flat(settings, group.order, analysed), group, split, seed)
        readings = combine(battery.read(final, battery.wanted(True)).values())
        history = []
        for epoch, network in sorted(networks.items()):
            found = combine(
                battery.read(Subject(network, group, split, 0, final), battery.wanted(True, "snapshots")).values()
            )
            energies = [row["embedding_energy"] for row in found.blocks]
            history.append({"epoch": epoch, "values": found.values, "embedding_energy": energies})
        baseline = {}
        if memorised_epoch in networks:
            memorised = Subject(networks[memorised_epoch], group, split, 0, final)
            baseline = combine(battery.read(memorised, battery.wanted(True, "memorised")).values()).values
    record = asdict(readings) | {"history": history, "memorised": baseline, "code": code_version()}
    del record["neurons"]  # too many to keep for each seed; `study inspect` gives them
    return record


def audit_used_set(
    group: VerifiedGroup,
    settings: Settings,
    seed: int,
    analysed: Flat,
    blocks: list[int],
    excess: list[float],
) -> Record:
    from instruments.published.used_set import used_set_audit
    from model.training.loop import network_from_flat, one_core

    network, split = network_from_flat(settings, group.order, analysed), seed_split(group, settings, seed)
    with one_core():
        readings = used_set_audit(network, group, split, seed, blocks=blocks, excess=excess)
    return {"values": readings.values, "undefined": readings.undefined, "code": code_version()}
