"""What program does the network run, is it right, and how closely does the network follow it?"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from instruments.core.instrument import instrument
from instruments.core.measures import Measure
from instruments.core.readings import Readings, Row, row
from instruments.core.spectra import Floats, block_basis
from instruments.core.subject import Subject
from instruments.explain.evidence.characters import error_profile, fitted_characters
from instruments.explain.evidence.training import stage_progress
from instruments.explain.extraction.search import NO_LATE_STAGE, extracted
from instruments.explain.extraction.stages import Cut, sample_of_pairs, stage_accuracy
from instruments.explain.program import Scorer, Stage, credit

# A program is faithful if the network has all its stages, and it reaches all of these.
FINISHED = 0.98  # the network's accuracy on each cut: a little below what counts as grokking
FAITHFUL_R2 = 0.7
FAITHFUL_AGREEMENT = 0.98


class _Comparison(NamedTuple):
    r2: float
    agrees: Floats  # [pair]: the program gives the network's answer
    right: Floats  # [pair]: it gives the product. This is exact, since the scores are whole numbers below 2⁵³


@instrument(
    Measure(
        "program_r2",
        "Program R²",
        "The share of the centred logits' energy that the integer program explains, with one fitted scale.",
        null="program_character_r2",
        better="higher",
        question="Program R²",
        headline=True,
    ),
    Measure(
        "program_character_r2",
        "Character R²",
        "The same for the best sum of characters χ(abc⁻¹) of the program's blocks.",
    ),
    Measure(
        "program_agreement",
        "Agreement",
        "The share of all pairs on which the program gives the network's own answer.",
    ),
    Measure(
        "program_error_agreement",
        "Agreement on errors",
        "The share of the network's wrong answers that the program gives too.",
        null=0.0,
        better="higher",
    ),
    Measure("program_network_errors", "Network's errors", "The number of pairs, of all, that the network gets wrong."),
    Measure("program_accuracy", "Program accuracy", "The share of all pairs that the program multiplies correctly."),
    Measure(
        "program_proved",
        "Proved",
        "1 if the product alone has the program's top score for every pair, in exact arithmetic, and otherwise 0.",
        headline=True,
    ),
    Measure(
        "program_faithful",
        "Faithful",
        f"1 if every stage is present, the network makes each cut on {FINISHED:.0%} of the scored pairs, R² is "
        f"{FAITHFUL_R2} or more, and agreement is {FAITHFUL_AGREEMENT} or more.",
    ),
    Measure(
        "program_terms",
        "Terms",
        "The number of terms u(a)·v(b)·w(c) in the program.",
        question="Terms in the program",
        headline=True,
    ),
    Measure("program_side_terms", "Side terms", "The terms that are in c alone, or that join different blocks."),
    Measure(
        "program_stages",
        "Stages",
        "The number of cuts that both the program and the network make.",
        question="Stages of the sieve",
        headline=True,
    ),
    Measure(
        "program_late_multiplications",
        "Late multiplications",
        "The number of main terms in blocks of degree above 1.",
        question="Multiplications in late stages",
    ),
    Measure(
        "program_survivor_share",
        "Share among survivors",
        "Over the stages that use a block of degree above 1, the mean share of their cores that is a function of "
        "(ab)⁻¹c, among the candidates that earlier stages leave.",
        null="program_character_share",
        better="higher",
        question="Character share among survivors",
    ),
    Measure("program_character_share", "Share among all", "The same among all candidates."),
    columns={
        "stages": {
            "blocks": "The key blocks that serve it, which may be none if the network lacks this cut.",
            "degree": "The largest degree of those blocks.",
            "candidates_before": "How many candidates the earlier stages leave.",
            "candidates": "How many are left after it.",
            "terms": "Its terms, main and side.",
            "multiplications": "Its main terms.",
            "energy": "The share of the logits' energy in its blocks' cores.",
            "program_accuracy": "The share of all pairs on which its terms make the cut.",
            "present": "Whether the network has learnt the cut, and the terms make it as well.",
            "character_share": "The share of its cores that is a function of (ab)⁻¹c.",
            "survivor_share": "The same among the candidates that the earlier stages leave.",
        }
    },
)
def sieve(subject: Subject) -> Readings:
    """Extract the program from the logits, run it on every pair, and compare it with the table and the network."""
    group, (_, spectrum, found) = subject.group, extracted.on(subject)
    r2, agrees, right = _compare(subject)
    progress = stage_progress.on(subject).stages
    table = [
        _stage_row(subject, stage, number, progress[number - 1]["learnt"])
        for number, stage in enumerate(found.stages, 1)
    ]
    characters = fitted_characters(group, error_profile.on(subject), found.blocks)
    degrees = [group.blocks[term.main_block].degree for term in found.terms if term.main_block is not None]
    wrong, present = spectrum.answers != subject.products, [cells["present"] for cells in table]
    finished = all(present) and all(cells["network_accuracy"] >= FINISHED for cells in progress)

    readings = Readings(stages=table, program=found.to_record()).record(
        "program_",
        r2=r2,
        character_r2=group.order**2 * (characters @ characters) / (spectrum.norm**2 or 1),
        agreement=agrees.mean(),
        network_errors=wrong.sum(),
        accuracy=right.mean(),
        proved=(right == 1).all(),
        faithful=finished and r2 >= FAITHFUL_R2 and agrees.mean() >= FAITHFUL_AGREEMENT,
        terms=len(found.terms),
        side_terms=len(found.terms) - len(degrees),
        stages=sum(present),
        late_multiplications=sum(degree > 1 for degree in degrees),
    )
    if wrong.any():
        readings.record(program_error_agreement=agrees[wrong].mean())
    else:
        readings.decline("the network makes no errors", "program_error_agreement")
    late = [cells for cells in table if cells.get("degree", 0) > 1 and cells["terms"]]
    if not late:
        return readings.decline(NO_LATE_STAGE, "program_survivor_share", "program_character_share")
    shares = {name: np.mean([cells[name] for cells in late]) for name in ("survivor_share", "character_share")}
    return readings.record("program_", **shares)


def _compare(subject: Subject) -> _Comparison:
    logits, spectrum, found = extracted.on(subject)
    scorer = Scorer.of(found.terms, subject.group.order)
    agrees, right = np.empty((2, len(subject.all_pairs)))
    overlap = 0.0
    for pairs, chunk in logits.rows():
        scores = scorer.scores(pairs)
        agrees[pairs], right[pairs] = credit(scores, spectrum.answers[pairs]), credit(scores, subject.products[pairs])
        overlap += float(np.einsum("pc,pc->", scores, chunk))
    votes = scorer.votes - scorer.votes.mean(0)
    energy = ((scorer.left.T @ scorer.left) * (scorer.right.T @ scorer.right) * (votes.T @ votes)).sum()
    return _Comparison(min(1, overlap**2 / energy / spectrum.norm**2) if energy else 0.0, agrees, right)


def _stage_row(subject: Subject, stage: Stage, number: int, learnt: bool) -> Row:
    group, spectrum = subject.group, extracted.on(subject).spectrum
    accuracy = stage_accuracy(group, stage)
    cells = row(
        stage=number,
        blocks=list(stage.blocks),
        candidates_before=stage.before.sum(),
        candidates=stage.candidates,
        terms=len(stage.terms),
        multiplications=len(stage.main_terms),
        program_accuracy=accuracy,
        present=learnt and Cut(group, stage.before, stage.after).is_learnt(accuracy),
    )
    if not stage.blocks:
        return cells
    energy = spectrum.share(stage.blocks)
    by_product = group.order**2 * ((error_profile.on(subject) @ block_basis(group, stage.blocks)) ** 2).sum()
    share = min(1.0, by_product / (energy * spectrum.norm**2))
    return cells | row(
        degree=max(group.blocks[block].degree for block in stage.blocks),
        energy=energy,
        character_share=share,
        survivor_share=share if stage.before.all() else _survivor_share(subject, stage),
    )


def _survivor_share(subject: Subject, stage: Stage) -> float:
    """Of the stage's cores at the candidates ab·z with z in `before`, the share that depends on z alone."""
    group, spectrum = subject.group, extracted.on(subject).spectrum
    pairs = sample_of_pairs(group.order)
    a, b = np.divmod(pairs, group.order)
    survivors = group.table[subject.products[pairs, None], np.flatnonzero(stage.before)]
    runs = [slice(*ends) for ends in pairwise(np.searchsorted(a, np.arange(group.order + 1)))]  # of pairs with one a
    values = np.zeros(survivors.shape)
    for block in stage.blocks:
        basis = group.blocks[block].basis
        by_a = np.tensordot(basis, spectrum.core(block), axes=1)  # [a, coordinate of b, coordinate of c]
        for left, run in enumerate(runs):
            values[run] += np.take_along_axis(basis[b[run]] @ by_a[left] @ basis.T, survivors[run], axis=1)
    return float((values.mean(0) ** 2).sum() / (values**2).mean(0).sum())
