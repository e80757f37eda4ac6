"""One outside network, read by every instrument."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from algebra import load_group
from algebra.verified import InputError
from cli_shared.commands import echo_table
from instruments import battery
from instruments.core.measures import PUBLISHED
from instruments.diagnosis import require_right_table
from model.importing import read_network
from model.training.checkpoints import sha256
from model.training.loop import one_core
from model.training.split import draw_split
from study.inspection.training_pairs import read_split
from study.store.version import code_version

HEADLINES = {
    "occupancy_tv": "distance of the neurons' spectrum from that of noise",
    "effective_dim": "directions spent on one operand",
    "min_faithful_real_dim": "the fewest that could tell all elements apart",
    "occupied_retention": "accuracy kept by the occupied blocks alone",
    "occupied_retention_random": "... and by a random subspace of their rank",
    "ablation_margin_lost": "share of the right logit's lead lost with the top block",
    "ablation_excess": "accuracy lost with it, beyond a random edit; below 0 if it is redundant",
    "product_share_post": "share of the interaction that is a function of ab, after the activation",
    "product_null_post": "... if it had no structure",
    "product_share_logits": "... in the neurons' part of the logits",
    "readout_r2_characters": "logit variance that characters of a b c^-1 explain",
}


def inspect_file(
    path: Path,
    text: str,
    train_pairs: Path | None,
    split_seed: int | None,
    activation: str | None,
    unfinished: bool,
) -> dict[str, Any]:
    if train_pairs and split_seed is not None:
        raise InputError("give --train-pairs or --split-seed, not both")
    group = load_group(text)
    network = read_network(path, group.order, activation)
    split = (
        read_split(train_pairs, group) if train_pairs else None if split_seed is None else draw_split(group, split_seed)
    )
    with one_core():
        accuracy = require_right_table(network, group, split, unfinished)
        readings = battery.measure_alone(network, group, split, split_seed or 0)
    tables = asdict(readings)
    return {
        "weights": path.name,
        "checkpoint_sha256": sha256(path.read_bytes()),
        "architecture": f"{type(network).__name__.replace('Transformer', 'transformer')} ({network.activation})",
        "group": group.label,
        "id": group.id and list(group.id),
        "order": group.order,
        "group_hash": group.hash,
        "code": code_version(),
        "accuracy": accuracy,
        "scored_on": "all pairs, since no split was given"
        if split is None
        else f"the {len(split.clean):,} clean test pairs",
        "measures": tables.pop("values"),
        "undefined": tables.pop("undefined"),
        **tables,
    }


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def echo_summary(found: dict[str, Any]) -> None:
    click.echo("{weights}: {architecture} on {group}, order {order}".format(**found))
    click.echo("Accuracy on all pairs: {accuracy:.2%}. Edits are scored on {scored_on}.\n".format(**found))
    measures, undefined = found["measures"], found["undefined"]
    shown = sorted(
        (x for x in found["blocks"] if x["occupied"] or x.get("key_irrep")),
        key=lambda x: -x["embedding_energy"],
    )
    echo_table(
        [
            "block",
            "degree",
            "indicator",
            "frequency",
            "embedding energy",
            "occupied",
            "logit cosine",
            "margin lost",
        ],
        [
            (
                *(x.get(key, "-") for key in ("name", "degree", "indicator", "frequency")),
                _number(x["embedding_energy"]),
                "yes" if x["occupied"] else "no",
                *(_number(x.get(key)) for key in ("character_cosine", "ablation_margin_lost")),
            )
            for x in shown[:40]
        ],
        wrap=False,
    )
    faithful = "faithful" if measures["occupied_faithful"] else "not faithful"
    occupied, blocks = int(measures["occupied_blocks"]), len(found["blocks"]) - 1
    click.echo(f"Occupied: {occupied} of {blocks} non-trivial blocks. Together they are {faithful}.\n")
    echo_table(
        ["measure", "value", ""],
        [(name, _number(measures.get(name)), undefined.get(name, meaning)) for name, meaning in HEADLINES.items()],
    )
    if found["accounts"]:
        keys = ("neurons_explained", "null", "fitting", "logits_explained")
        click.echo()
        echo_table(
            ["account", "neurons explained", "null", "energy in neurons that fit", "logits explained"],
            [(x["account"], *(_number(x.get(key)) for key in keys)) for x in found["accounts"]],
        )
        click.echo(
            "Irreps and cosets both fit {account_both:.0%} of the energy. On {account_forced:.0%} more, blocks "
            "and ranks alone force the cosets, so the data cannot choose.".format(**measures)
        )
    published = sum(name.startswith(PUBLISHED) for name in measures)
    click.echo(f"\n--json gives all {len(measures)} measures, {published} in the published reading.")
