"""Seconds to recover a group from its answers, with every axis shuffled and 5% of the answers wrong.

python -m benchmarks.recovery
"""

import time

import numpy as np

from algebra import load_group
from model.answers.recovery import recover_group

GROUPS = ("64,74", "S5", "D512", "C1024", "Q8 x Q8 x C16")
WRONG = 0.05


def main() -> None:
    random = np.random.default_rng(0)
    for name in GROUPS:
        table = load_group(name).table
        n = len(table)
        exact = random.permutation(n)[table[np.ix_(random.permutation(n), random.permutation(n))]]
        answers = np.where(random.random((n, n)) < WRONG, (exact + random.integers(1, n, (n, n))) % n, exact)
        start = time.perf_counter()
        found = recover_group(answers)
        seconds = time.perf_counter() - start
        verdict = "exact" if found is not None and found.agreement(exact) == 1 else "NOT RECOVERED"
        print(f"{name:15} order {n:5}  {seconds:6.3f} s  {verdict}")


if __name__ == "__main__":
    main()
