"""Compare our answers with GAP's: python -m benchmarks.agreement ORACLE_FOLDER

Every group of groups.jsonl is built and held to all its laws, and every list of screen.json is searched.
"""

import json
import os
import sys
import time
from collections import Counter
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from algebra.faithful import normal_subgroups
from algebra.numbers import factorise
from algebra.verified import VerifiedGroup, catalogue_group
from cli_shared.parallel import run_jobs
from verify.description import describe
from verify.search import FoundPair, search


def abelian_invariants(group: VerifiedGroup) -> list[int]:
    """In G/G', the solutions of x^(p^k) = 1 outnumber those for k - 1 by p for each invariant of at least p^k."""
    quotient, _ = group.quotient(group.derived(np.ones(group.order, dtype=bool)))
    invariants = []
    for prime, times in factorise(quotient.order).items():
        solutions = [(prime**k % quotient.element_orders == 0).sum() for k in range(times + 2)]
        at_least = np.diff(np.log(solutions) / np.log(prime)).round().astype(int)
        invariants += np.repeat(prime ** np.arange(1, times + 1), -np.diff(at_least)).tolist()
    return sorted(invariants)


def our_line(order: int, index: int) -> dict[str, Any]:
    """A group's line of groups.jsonl, as we compute it."""
    group = catalogue_group(order, index)
    facts = describe(group)
    kinds = Counter((irrep["degree"], irrep["indicator"]) for irrep in facts["irreps"])
    same = ("order", "classes", "element_orders", "exponent", "centre_order", "derived_order")
    return {key: facts[key] for key in (*same, "min_faithful_real_dim")} | {
        "index": index,
        "irreps": sorted([*kind, count] for kind, count in kinds.items()),
        "abelian_invariants": abelian_invariants(group),
        "normal_subgroups": len(normal_subgroups(group.characters, 10**6, np.random.default_rng(0))),
    }


def mismatches(lines: list[str]) -> list[str]:
    found = []
    for theirs in map(json.loads, lines):
        ours = our_line(theirs["order"], theirs["index"])
        wrong = [key for key in theirs if ours[key] != theirs[key]]
        found += [f"({theirs['order']},{theirs['index']}) {key}: {ours[key]}, not {theirs[key]}" for key in wrong]
    return found


def screen_lists(pairs: list[FoundPair]) -> dict[str, set[tuple[Any, ...]]]:
    tests = {
        "same_table": lambda x: True,
        "study_clean": lambda x: x.published_screen,
        "study_clean_no_indicator_bijection": lambda x: x.published_screen and x.verdict != "matched",
        "strict_multiset": lambda x: x.strict,
        "brauer": lambda x: x.brauer_pair,
    }
    return {name: {(x.a, x.b) for x in pairs if test(x)} for name, test in tests.items()}


def main(oracle: Path) -> int:
    os.environ["IRREPSCOPE_CACHE"] = os.devnull  # build everything, and keep nothing
    lines, start = (oracle / "groups.jsonl").read_text().splitlines(), time.perf_counter()
    jobs = [lines[first : first + 32] for first in range(0, len(lines), 32)]
    wrong = [line for part in run_jobs(mismatches, jobs, None, "Groups") for line in part]
    print(
        *wrong,
        f"{len(lines):,} groups, {len(wrong)} mismatches, {time.perf_counter() - start:.0f} s",
        sep="\n",
    )

    screen = json.loads((oracle / "screen.json").read_text())
    screen["same_table"] = [
        [[entry["order"], a], [entry["order"], b]]
        for entry in screen["table_classes"]
        for members in entry["classes"]
        for a, b in combinations(sorted(members), 2)
    ]
    for name, ours in screen_lists(search(range(1, 256))).items():
        differing = ours ^ {tuple(map(tuple, pair)) for pair in screen[name]}
        print(f"{name}: {len(ours):,} pairs, {len(differing)} mismatches")
        wrong += sorted(map(str, differing))
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
