"""How well and how fast `explain` works: python -m benchmarks.explain [STUDY] [--outside FOLDER] [--orders 64,256,1024]

STUDY is a study folder with its weights. FOLDER has a folder for each outside model, with `weights.safetensors` and
`cayley.csv`. Times are for one core, after start-up, and include the text.
"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np
import pandas as pd

from algebra import load_group
from algebra.verified import VerifiedGroup
from instruments.explain import Explanation, explain
from irrepscope import Study
from model.architectures import Network
from model.planted.sieve import cutting_blocks, planted_sieve
from model.training.loop import one_core
from study.inspection.sources import open_source
from verify.checker.claims import FalseClaim
from verify.checker.program import check_program

TIMED_GROUPS = {64: "Q8 x D8", 256: "Q8 x D8 x C4", 1024: "Q8 x D8 x D16"}
NEURONS = 256  # as in a trained network of the default width
MEASURES = {
    "program_r2": "R²",
    "program_character_r2": "character R²",
    "program_terms": "terms",
    "interventions_predicted": "predicted",
    "interventions_predicted_by_blocks": "from logits alone",
    "interventions_predicted_characters": "by characters",
    "interventions_clear": "clear",
    "interventions_clear_predicted": "clear and right",
    "stage_ablations_predicted": "ablations predicted",
    "attention_share_late": "attention, late",
    "rho_set_share": "ρ-sets",
    "rho_set_ideal_accuracy": "ideal",
    "rho_set_removed_accuracy": "removed",
}


def is_nilpotent(group: VerifiedGroup) -> bool:
    """It is just when elements of coprime orders always commute."""
    coprime = np.gcd.outer(group.element_orders, group.element_orders) == 1
    return bool((group.table == group.table.T)[coprime].all())


def is_checked(found: Explanation) -> bool:
    try:
        check_program(found.program_json())
    except FalseClaim:
        return False
    return True


def timed(*arguments) -> tuple[Explanation, float, float]:
    """The explanation, and the seconds of wall time and of CPU time that it took."""
    wall, cpu = time.perf_counter(), time.process_time()
    found = explain(*arguments)
    str(found)
    return found, time.perf_counter() - wall, time.process_time() - cpu


def record(name: str, *arguments) -> dict:
    found, _, cpu = timed(*arguments)
    values = {label: found.readings.values.get(measure, np.nan) for measure, label in MEASURES.items()}
    return {"name": name, "account": found.account, "proved": is_checked(found), **values, "CPU s": cpu}


def show(frame: pd.DataFrame) -> None:
    print(frame.to_string(index=False, float_format="{:.2f}".format, na_rep="-"), end="\n\n", flush=True)


def study_targets(folder: Path) -> None:
    seeds = [seed for seed in Study(folder).seeds if seed.grokked]
    frame = pd.DataFrame(record(f"{seed.cell} {seed.number}", seed.network, seed.group, seed.split) for seed in seeds)
    show(frame)
    of_64 = frame[[seed.group.order == 64 and seed.settings.architecture == "transformer" for seed in seeds]]
    nilpotent = frame[[is_nilpotent(seed.group) and not seed.group.is_abelian for seed in seeds]]
    print(f"Proved by the checker (target 95%): {frame.proved.sum()} of {len(frame)} grokked seeds")
    print(f"Median R² (target 0.93): {frame['R²'].median():.3f}; characters {frame['character R²'].median():.3f}")
    print(f"Median terms (target 20): {of_64.terms.median():g}, in {len(of_64)} transformers of order 64")
    print(f"Their median CPU time (target 1 s): {of_64['CPU s'].median():.2f} s; longest {of_64['CPU s'].max():.2f} s")
    print(
        f"Changed answers predicted (target 0.80), median of {len(nilpotent)} seeds of nilpotent, non-abelian groups:"
    )
    print(nilpotent.loc[:, "predicted":"clear and right"].median().round(3).to_string(), end="\n\n")


def outside_targets(folder: Path) -> None:
    homes = sorted(path.parent for path in folder.glob("*/weights.safetensors"))
    tasks = (open_source(home / "weights.safetensors", str(home / "cayley.csv"), "relu").task for home in homes)
    frame = pd.DataFrame(record(home.name, task) for home, task in zip(homes, tasks, strict=True))
    show(frame)
    print(f"Outside models proved by the checker (target all): {frame.proved.sum()} of {len(frame)}\n")


def noisy_sieve(group: VerifiedGroup) -> Network:
    """A planted sieve among random neurons, so that its logits fill every block as a trained network's do."""
    import torch

    network, generator = planted_sieve(group, cutting_blocks(group)).network, torch.Generator().manual_seed(0)
    weights = dict(network.weights)
    spare = NEURONS - len(weights["W_U"])

    def noise(*shape: int) -> torch.Tensor:
        return torch.randn(shape, generator=generator) / shape[0] ** 0.5

    embedding = weights["W_E"] + 0.02 * torch.randn(weights["W_E"].shape, generator=generator)
    weights |= {
        "W_E": embedding,
        "W": torch.cat([weights["W"], noise(len(weights["W"]), spare)], dim=1),
        "b": torch.cat([weights["b"], torch.zeros(spare)]),
        "W_U": torch.cat([weights["W_U"], 0.5 * noise(spare, group.order)]),
    }
    return type(network)(weights, network.activation)


def timings(orders: list[int]) -> None:
    print("| Order | Terms | R² | Proved | Seconds | CPU seconds | Checker, CPU seconds | Peak memory so far |")
    print("|---|---|---|---|---|---|---|---|")
    for order in orders:
        group = load_group(TIMED_GROUPS[order])
        found, wall, cpu = timed(noisy_sieve(group), group)
        start = time.process_time()
        proved = is_checked(found)
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        figures = f"{wall:.2f} | {cpu:.2f} | {time.process_time() - start:.2f} | {memory:.0f} MB"
        print(f"| {order} | {len(found.program.terms)} | {found.r2:.2f} | {proved} | {figures} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", nargs="?", type=Path)
    parser.add_argument("--outside", type=Path)
    parser.add_argument("--orders", default="64,256,1024", help="those to time, or '' for none")
    options = parser.parse_args()
    with one_core():
        warm_up = load_group("D8")
        explain(noisy_sieve(warm_up), warm_up)
        if options.study:
            study_targets(options.study)
        if options.outside:
            outside_targets(options.outside)
        if options.orders:
            timings([int(order) for order in options.orders.split(",")])


if __name__ == "__main__":
    main()
