"""What one slice of training costs the command itself, which bounds how many workers it can keep busy.

Usage: python -m benchmarks.cluster
"""

import tempfile
from collections import deque

from irrepscope import Study
from study.running import training
from study.running.cluster import BUSY_SHARE, ClusterPool
from study.running.jobs import Job

WIDTHS = (128, 512, 1024)
WORKERS = 1000


def main() -> None:
    training.FIRST_SLICE = training.SHORTEST_SLICE = training.LONGEST_SLICE = 0.3
    run = ClusterPool.run

    def timed_run(pool: ClusterPool, jobs: deque[Job]) -> None:
        run(pool, jobs)
        cost = pool.own_seconds / pool.tasks_done
        print(
            f"{1000 * cost:.0f} ms a slice, over {pool.tasks_done} slices; "
            f"{WORKERS:,} workers get slices of {cost * WORKERS / BUSY_SHARE:.0f} s"
        )

    ClusterPool.run = timed_run  # type: ignore[method-assign, assignment]
    for width in WIDTHS:
        print(f"(27,3), width {width}: ", end="", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            Study(folder).run("27,3", width=width, epochs=400_000 // width, seeds=2, workers=2, train_only=True)


if __name__ == "__main__":
    main()
