"""A study's findings, in a few sentences made from its data. Their number does not grow with the study."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from instruments.explain.words.phrases import count, listed
from model.training.progress import ACCURATE
from study.analysis.records import Tables
from study.analysis.statistics import FEWEST_TO_REJECT
from study.figures.numbers import number, span
from study.figures.sweeps import GROUP, coordinates, shown_value
from study.report.advice import advice
from study.report.comparisons import sides
from study.report.seeds import Algorithm, SeedView

MOST_NAMED = 2  # cells, values or differences in one sentence
MOST_FREQUENCIES = 8

# What a network of each account does. The first word takes an "s" for one network.
_DOES = {
    "sieve": "run a sieve, which narrows down the candidates for the product stage by stage",
    "loose sieve": "run a loose sieve, which narrows down the candidates in stages, by margins that vary with the pair",
    "fourier": "run the Fourier algorithm, which turns both operands into angles and adds them",
    "characters": "use whole matrix products in the group's representations",
    "one stage": "find the product in one stage, without whole matrix products",
}


def findings(tables: Tables, seeds: Sequence[SeedView]) -> list[str]:
    """Paragraphs: what grokked; what it runs, or else what to try; and what differs between cells."""
    grokked = [seed for seed in seeds if seed.outcome == "grokked"]
    paragraphs = [
        _outcomes(tables, seeds),
        _algorithms([seed for seed in grokked if seed.analysed]) if grokked else advice(seeds),
        _differences(tables) if grokked else [],
    ]
    return [" ".join(sentences) for sentences in paragraphs if sentences]


def _outcomes(tables: Tables, seeds: Sequence[SeedView]) -> list[str]:
    cells, outcomes = tables["cells"], Counter(seed.outcome for seed in seeds)
    where = f"in {len(cells)} cells (a cell is one group under one set of settings)"
    if len(cells) == 1:
        where = f"trained on {cells['label'].iloc[0]}"
    grokked = f"{outcomes['grokked']:,} grokked, that is," if outcomes["grokked"] else "none grokked: none"
    said = [
        f"Of {count(len(seeds), 'network')} {where}, {grokked} learnt to answer over {ACCURATE:.0%} of unseen pairs."
    ]
    if epochs := [seed.progress.grok_epoch or 0 for seed in seeds if seed.outcome == "grokked"]:
        median = f" (median {number(round(np.median(epochs)))})" if len(epochs) > 2 and np.ptp(epochs) else ""
        said.append(f"That took {span(epochs)} epochs{median}.")
    fates = {"censored": "ran out of epochs", "diverged": "diverged", "running": "had no result yet"}
    others = {fate: outcomes[outcome] for outcome, fate in fates.items() if outcomes[outcome]}
    if len(others) > 1:
        said.append(f"Of the rest, {listed([f'{many:,} {fate}' for fate, many in others.items()])}.")
    elif others:
        ((fate, many),) = others.items()
        alone, several = ("The other", f"The other {many:,}") if epochs else ("It", "They all")
        said.append(f"{alone if many == 1 else several} {fate}.")
    return said + (_where_none_grokked(tables) if epochs else [])


def _where_none_grokked(tables: Tables) -> list[str]:
    """By the values of a setting at which no cell grokked, if there are such, and otherwise by a cell's label."""
    cells = tables["cells"].set_index("cell")
    barren = (cells["grokked"] == 0) & (cells["censored"] > 0)
    if not barren.any():
        return []
    places = coordinates(tables)
    for name in places.columns.drop(GROUP, errors="ignore"):
        by_value = barren.groupby(places[name]).all()
        if 0 < len(values := by_value.index[by_value]) <= MOST_NAMED:
            more = barren.sum() - places[name].isin(values).sum()
            elsewhere = f", nor in {count(more, 'other cell')}" if more else ""
            return [f"None grokked with {name}={' or '.join(map(shown_value, values))}{elsewhere}."]
    labels = list(cells.loc[barren, "label"])
    return [
        f"None grokked in {labels[0]}" + (f", nor in {count(len(labels) - 1, 'other cell')}." if labels[1:] else ".")
    ]


def typical(seeds: Sequence[SeedView]) -> SeedView | None:
    """Of the commonest account, in the cell where it is commonest, the seed whose program has the median size."""
    programs = [(seed, seed.algorithm) for seed in seeds if seed.algorithm]
    programs = [(seed, found) for seed, found in programs if found.account != "none"] or programs
    if not programs:
        return None
    account = Counter(found.account for _, found in programs).most_common(1)[0][0]
    programs = [(seed, found) for seed, found in programs if found.account == account]
    label = Counter(seed.seed.label for seed, _ in programs).most_common(1)[0][0]
    by_size = sorted((x for x in programs if x[0].seed.label == label), key=lambda x: x[1].terms)
    return by_size[(len(by_size) - 1) // 2][0]


def _algorithms(analysed: list[SeedView]) -> list[str]:
    if not analysed:
        return ["None has readings yet: `study measure` takes them."]
    programs = [seed.algorithm for seed in analysed if seed.algorithm]
    said = _programs(analysed, programs) if programs else _occupied(analysed)
    if lacking := len(analysed) - len(programs):
        whose = f"{lacking:,} of them" if programs else "these networks"
        said.append(f"No algorithm is stored for {whose}: `study measure` extracts it, if the weights are there.")
    return said


def _programs(analysed: list[SeedView], programs: list[Algorithm]) -> list[str]:
    accounts = Counter(found.account for found in programs)
    unexplained = accounts.pop("none", 0)
    said: list[str] = []
    for account, many in accounts.most_common():
        verb, rest = _DOES[account].split(" ", 1)
        if many == len(analysed):
            who = "The one that grokked" if many == 1 else "All that grokked"
        else:
            who = f"Another {many:,}" if said else f"Of those that grokked, {many:,}"
        alike = [seed for seed in analysed if seed.algorithm and seed.algorithm.account == account]
        example = _example(account, alike) if not said or account == "fourier" else ""
        said.append(f"{who} {verb}{'s' * (many == 1)} {rest}{example}.")
    if faithful := [found for found in programs if found.account != "none"]:
        said.append(_sizes_and_proofs(faithful))
    if unexplained:
        whom = f"{unexplained:,}" + ("" if said else " of those that grokked")
        said.append(f"For {whom}, no short program was found that the network follows closely.")
    return said


def _sizes_and_proofs(programs: list[Algorithm]) -> str:
    terms, shares = span([x.terms for x in programs]), span([round(100 * x.r2) for x in programs])
    proved = sum(x.proved for x in programs)
    if len(programs) == 1:
        subject, proof = "this", "It is" if proved else "It is not"
    else:
        subject, proof = "each", "Each is" if proved == len(programs) else f"{proved:,} of the {len(programs):,} are"
    return (
        f"Written out as a program in whole numbers, {subject} has {terms} terms and explains {shares}% of the "
        f"variance of its network's output scores. {proof} proved right on every pair."
    )


def _example(account: str, seeds: list[SeedView]) -> str:
    """What one seed of the account does, in brackets."""
    seed = typical([x for x in seeds if x.is_cyclic] or seeds) if account == "fourier" else typical(seeds)
    if seed is None or seed.algorithm is None:
        return ""
    found, which = seed.algorithm, f"seed {seed.seed.number} of {seed.seed.label}"
    if found.frequencies:
        few = len(found.frequencies) <= MOST_FREQUENCIES
        used = listed(found.frequencies) if few else f"{len(found.frequencies)} of them"
        return f" at each frequency that it uses ({used} in {which})"
    return f" ({' → '.join(map(str, found.candidates))} in {which})" if "sieve" in account else ""


def _occupied(analysed: list[SeedView]) -> list[str]:
    """What the embeddings say, where there are no programs."""
    said = []
    if sizes := [len(seed.occupied) for seed in analysed if seed.occupied and not seed.is_cyclic]:
        said.append(
            f"Their embeddings of the elements each use {span(sizes)} of the group's irreducible representations."
        )
    if sizes := [len(seed.occupied) for seed in analysed if seed.occupied and seed.is_cyclic]:
        said.append(f"In a cyclic group, an embedding is made of {span(sizes)} waves, each of one frequency.")
    return said


def all_tests(tables: Tables) -> pd.DataFrame:
    """The contrasts of the measures and of the time to grok, in one table, with the lowest q first."""
    grokking = tables["grok_contrasts"].rename(columns={"sign_p": "p"})
    parts = [grokking.assign(measure="grok_epoch", reading="calibrated"), tables["contrasts"]]
    return pd.concat([x for x in parts if len(x)] or parts[1:], ignore_index=True).sort_values("q", kind="stable")


def _differences(tables: Tables) -> list[str]:
    if len(tables["cells"]) == 1:
        return []
    rows = all_tests(tables)
    if rows.empty:
        return ["No two cells are compared: that takes two groups of one order, or two values of one setting."]
    tests = rows.dropna(subset="p")
    if tests.empty or tests["seeds"].max() < FEWEST_TO_REJECT:
        return [
            f"There are too few seeds to tell whether cells differ: a test needs {FEWEST_TO_REJECT} that finish in "
            "both of two cells. `--seeds 10` adds more, and keeps these."
        ]
    resolved, rate = tests[tests["survives_05"].astype(bool)], "at a false discovery rate of 5%"
    untested = []
    if (tests["measure"] == "grok_epoch").all():
        untested = ["Too few seeds grokked and were read to test anything but the time to grok."]
    if resolved.empty:
        return [
            f"No difference between cells is resolved by {count(len(tests), 'test')} {rate}. With at most "
            f"{tests['seeds'].max()} seeds to a test, that does not show the cells to be alike.",
            *untested,
        ]
    # Our own reading speaks first, and each sentence is of another measure.
    ranked = resolved.sort_values("reading", kind="stable", key=lambda x: x != "calibrated")
    clearest = ranked.drop_duplicates("measure").head(MOST_NAMED)
    pairs = len(resolved.drop_duplicates(["first", "second"]))
    return [
        f"Of {count(len(tests), 'test')} between cells, {len(resolved):,} resolve{'s' * (len(resolved) == 1)} a "
        f"difference {rate}, in {count(pairs, 'pair')} of cells.",
        *(difference_in_words(row, tables) for row in clearest.itertuples()),
        *untested,
    ]


def difference_in_words(row: Any, tables: Tables) -> str:
    """One resolved row of `all_tests`."""
    first, second, shared = sides(row.first_label, row.second_label)
    where = f" ({shared})" if shared else ""
    if row.measure == "grok_epoch":
        seeds = tables["seeds"].query("outcome in ['grokked', 'censored']")
        epochs = [
            seeds[seeds["cell"] == x].set_index("seed")["grok_epoch"].fillna(np.inf) for x in (row.first, row.second)
        ]
        lead = (epochs[1] - epochs[0]).dropna()
        sooner, later = (first, second) if (lead > 0).sum() > (lead < 0).sum() else (second, first)
        many = max((lead > 0).sum(), (lead < 0).sum())
        return f"Grokking comes sooner with {sooner} than with {later}{where}, in {many} of {row.seeds} paired seeds."
    label = tables["measures"].set_index("measure").loc[row.measure, "label"]
    way = "higher" if row.difference > 0 else "lower"
    return f"“{label}” is {number(abs(row.difference))} {way} with {first} than with {second}{where}."
