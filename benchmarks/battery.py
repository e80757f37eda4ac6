"""The whole battery in both readings, on one core: python -m benchmarks.battery

It is timed as a campaign runs it, snapshots included, on networks that multiply well enough for no test to be skipped.
"""

import resource
import time

from algebra import load_group
from model.run import Run
from model.settings import Settings
from model.training import advance
from study.tasks import measure_seed

GROUPS = ("64,74", "64,60", "64,267", "216,106")
EPOCHS = 700


def main() -> None:
    print("| Group | Quotients tested | Seconds | Peak memory so far |\n|---|---|---|---|")
    for text in GROUPS:
        group = load_group(text)
        # Trained on nearly the whole table, a network is soon accurate on the default split's test pairs too.
        run = Run.start(Settings(epochs=EPOCHS, train_fraction=0.97), group.order, 0)
        advance(group, [run])
        start = time.perf_counter()
        record = measure_seed(group, Settings(), 0, run.weights, run.snapshots, run.progress.memorised_epoch)
        seconds, values = time.perf_counter() - start, record["values"]
        if "occupied_retention" not in values:
            raise SystemExit(f"({text}) scored only {values['accuracy']:.2f}, so part of the battery did not run")
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"| ({text}) | {values['quotients_tested']:.0f} | {seconds:.1f} | {memory:.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
