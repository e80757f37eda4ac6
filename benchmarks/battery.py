"""The instruments' time and memory, on one core: python -m benchmarks.battery [--largest]

The first table is what `inspect` computes, on planted transformers. The second is what a study computes for one
trained seed, beside the time that `--dry-run` expects. Each row runs in a fresh process, so that its peak memory is
its own. The times leave out starting up, and planting or training the network.
"""

import argparse
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import pairwise
from multiprocessing import get_context

from algebra import load_group
from instruments import battery
from instruments.costs import measuring_seconds
from model.planted import fourier_circuit, irrep_circuit, to_transformer
from model.settings import Settings
from model.training.loop import advance, one_core
from model.training.run import Run
from model.training.split import seed_split
from study.running.tasks import Specimen, measure_seed

PLANTED = ("C64", "C128", "C256", "64,74", "S5")
LARGEST = ("C512", "C1024")
FREQUENCIES = (3, 10, 17)

# The first two are trained until they grok. The others would take long, and have more quotients than are ever tested.
# Fitted to nearly the whole table, they are soon accurate on the default split's test pairs, so no test is skipped.
FITTING = Settings(epochs=500, train_fraction=0.97)
TRAINED = {"64,74": Settings(), "64,228": Settings(), "64,267": FITTING, "216,177": FITTING}


def _peak_megabytes() -> str:
    return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB"


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _warm_up() -> None:
    """Load all that the instruments import on first use."""
    group = load_group("S3")
    battery.measure_alone(to_transformer(irrep_circuit(group, group.min_faithful_blocks)), group)


def planted_row(text: str) -> list[str]:
    group = load_group(text)
    is_cyclic = group.frequencies is not None
    circuit = fourier_circuit(group, FREQUENCIES) if is_cyclic else irrep_circuit(group, group.min_faithful_blocks)
    network, reports = to_transformer(circuit), []
    _warm_up()
    with one_core():
        seconds = _seconds(
            lambda: battery.measure_alone(network, group, progress=lambda *_: reports.append(time.time()))
        )
    silence = max(later - earlier for earlier, later in pairwise(reports))
    return [text, f"{len(circuit.votes):,}", f"{seconds:.1f} s", f"{silence:.1f} s", _peak_megabytes()]


def trained_row(text: str) -> list[str]:
    group, settings = load_group(text), Settings()
    run = Run.start(TRAINED[text], group, 0)
    advance(group, [run])
    specimen = Specimen(group, settings, seed_split(group, settings, 0), 0, run.weights)
    snapshots = {str(epoch): weights for epoch, weights in run.snapshots.items()}
    _warm_up()
    cells = [f"({text})", f"{specimen.subject().right.mean():.2f}", str(len(snapshots))]
    for published in (False, True):
        names = {"analysed": battery.wanted(published)}
        names |= {epoch: battery.wanted(published, "snapshots") for epoch in snapshots}
        if run.progress.memorised_epoch is not None:
            names[str(run.progress.memorised_epoch)] += battery.wanted(published, "memorised")
        cells.append(f"{_seconds(partial(measure_seed, specimen, snapshots, names)):.2f} s")
        cells.append(f"{measuring_seconds(settings, group.order, published, group, len(snapshots)):.2f} s")
    return [*cells, _peak_megabytes()]


def _print_table(headings: list[str], make_row: Callable[[str], list[str]], groups: tuple[str, ...]) -> None:
    print("| " + " | ".join(headings) + " |\n" + "|---" * len(headings) + "|")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for cells in pool.map(make_row, groups):
            print("| " + " | ".join(cells) + " |", flush=True)
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--largest", action="store_true", help="add C512 and C1024, which take about 8 minutes")
    planted = PLANTED + LARGEST if parser.parse_args().largest else PLANTED
    _print_table(
        ["Planted", "Neurons", "Both readings", "Longest wait for progress", "Peak memory"], planted_row, planted
    )
    headings = ["Trained", "Accuracy", "Snapshots", "Time", "Expected", "Both readings", "Expected", "Peak memory"]
    _print_table(headings, trained_row, tuple(TRAINED))


if __name__ == "__main__":
    main()
