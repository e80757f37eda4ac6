"""The whole battery in both readings, on one core: python -m benchmarks.battery

The networks multiply well enough for no test to be skipped. A campaign also follows each seed's snapshots.
"""

import resource
import time

from algebra import load_group
from instruments import battery
from model.settings import Settings
from model.training.loop import advance, network_from_flat, one_core
from model.training.run import Run
from model.training.split import seed_split
from study.running.tasks import measure_seed

GROUPS = ("64,74", "64,267", "216,177")  # the last two have more quotients than are ever tested
# Fitted to nearly the whole table, a network is also accurate on the default split's test pairs.
FITTING = Settings(epochs=500, train_fraction=0.97)


def main() -> None:
    print("| Group | Quotients tested | Battery | With snapshots | Peak memory so far |\n|---|---|---|---|---|")
    for text in GROUPS:
        group = load_group(text)
        run = Run.start(FITTING, group, 0)
        advance(group, [run])
        start = time.perf_counter()
        with one_core():
            network = network_from_flat(FITTING, group.order, run.weights)
            values = battery.measure_alone(network, group, seed_split(group, Settings(), 0)).values
        middle = time.perf_counter()
        if "occupied_retention" not in values:
            raise SystemExit(f"({text}) scored only {values['accuracy']:.2f}, so part of the battery did not run")
        measure_seed(group, Settings(), 0, run.weights, run.snapshots, run.progress.memorised_epoch)
        times = f"{middle - start:.1f} s | {time.perf_counter() - middle:.1f} s"
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"| ({text}) | {values['quotients_tested']:.0f} | {times} | {memory:.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
