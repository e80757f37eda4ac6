"""Our commands beside GAP's scripts, as whole processes from an empty cache: python -m benchmarks.algebra GAP_SCRIPTS

The two sides take turns, and each figure is the median of the turns. GAP needs its smallgrp, transgrp and
primgrp packages.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TURNS = 3
ONE = ["--workers", "1"]

# Our arguments, and the scripts that do the same in GAP.
JOBS: list[tuple[list[str], list[str]]] = [
    (["pair", "64,74", "64,80"], ["peer_pair.g"]),
    (["cache", "build", "--panel", *ONE], ["peer_panel.g", "peer_panel_subgroups.g"]),
    (["cache", "build", "S6"], ["peer_s6.g"]),
    (["cache", "build", "SL(2,7)"], ["peer_sl27.g"]),
    (["search", "--orders", "64", *ONE], ["peer_screen64.g"]),
    (["cache", "build", "--orders", "64"], ["peer_order64.g"]),
    (["group", "128,2328", "--subgroups"], []),
    (["group", "C2^11"], []),
    (["group", "C2039"], []),
    (["pair", "256,1736", "256,1737"], []),
    (["search", "--orders", "21-255"], []),
]


def timed_process(command: list[str], folder: Path | None = None) -> tuple[float, float]:
    """Seconds, and the megabytes of its largest process."""
    with tempfile.TemporaryDirectory() as cache:
        quiet, start = subprocess.DEVNULL, time.perf_counter()
        environment = os.environ | {"IRREPSCOPE_CACHE": cache}
        process = subprocess.Popen(command, cwd=folder, env=environment, stdin=quiet, stdout=quiet, stderr=quiet)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"{' '.join(command)} failed")
        return time.perf_counter() - start, usage.ru_maxrss / 1024


def main(scripts: Path) -> None:
    print("| Command | GAP | Ours | Ratio | Memory, without workers |\n|---|---|---|---|---|")
    for arguments, peers in JOBS:
        ours, theirs = [], []
        for _ in range(TURNS if peers else 1):
            theirs.append(sum(timed_process(["gap", "-q", "-b", "--quitonbreak", peer], scripts)[0] for peer in peers))
            ours.append(timed_process([sys.executable, "-m", "verify", *arguments]))
        gap, (seconds, memory) = statistics.median(theirs), statistics.median_low(ours)
        beside = (f"{gap:.2f} s", f"{gap / seconds:.1f}×") if peers else ("", "")
        print(
            f"| `{' '.join(arguments)}` | {beside[0]} | {seconds:.2f} s | {beside[1]} | {memory:.0f} MB |", flush=True
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
