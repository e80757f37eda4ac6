"""Does the program predict what the network does when its embedding is tampered with?"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from instruments.core.instrument import Undefined, instrument
from instruments.core.measures import Measure
from instruments.core.readings import Readings, row
from instruments.core.spectra import Floats, Integers, project
from instruments.core.subject import Subject
from instruments.explain.evidence.characters import character_scores, error_profile, fitted_characters
from instruments.explain.extraction.search import extracted
from instruments.explain.program import Scorer, credit, lead

PAIRS = 4096
MOST_BLOCKS = 16  # the strongest, in a program that has more
# A function of an element is taken to be a sum of the embedding's features and, where those fall short, of their
# products in pairs. This is the weight of the products, and the ridge of that fit.
PRODUCTS, RIDGE = 0.1, 0.01
CLEAR = 0.25  # a prediction is clear if its lead over the runner-up is this much of the program's usual lead


class _Counts(NamedTuple):
    """Of answers."""

    changed: float
    predicted: float
    by_blocks: float
    by_characters: float
    clear: float
    clear_and_predicted: float


@instrument(
    Measure(
        "interventions_predicted",
        "Interventions predicted",
        "Of the answers that change when one key block of the embedding is shuffled among the elements, the share "
        "whose new value the program gives.",
        null="interventions_predicted_characters",
        better="higher",
        question="Interventions predicted",
    ),
    Measure(
        "interventions_predicted_by_blocks",
        "Predicted from logits alone",
        "The same, if each function is taken to be read from its own block of the embedding.",
        null="interventions_predicted_characters",
        better="higher",
    ),
    Measure("interventions_predicted_characters", "Predicted by characters", "The same for the character account."),
    Measure(
        "interventions_clear",
        "Clear predictions",
        "The share of the changed answers for which the program's best candidate is not nearly tied with another.",
    ),
    Measure("interventions_clear_predicted", "Clear predictions right", "The share of those that it gets right."),
    needs=("embedding",),
    columns={
        "stages": {
            "answers_changed": "The share of the answers that change when one of its blocks is shuffled.",
            "changes_predicted": "The share of those whose new value the program gives.",
        }
    },
)
def program_interventions(subject: Subject) -> Readings:
    """Shuffle one key block of the embedding at a time. The program has seen none of these runs."""
    _, spectrum, program = extracted.on(subject)
    blocks = program.blocks
    if len(blocks) < 2:
        raise Undefined("the program has fewer than two blocks, and every account predicts a shuffle of the only one")
    shuffle = _shuffler(subject, blocks)
    strongest = sorted(blocks, key=lambda block: -spectrum.share([block]))[:MOST_BLOCKS]
    counts = {block: shuffle(block, turn) for turn, block in enumerate(strongest)}
    total = _Counts(*np.sum(list(counts.values()), axis=0))
    if not total.changed:
        raise Undefined("no answer changes when one block is shuffled")

    table = []
    for number, stage in enumerate(program.stages, start=1):
        own = [counts[block] for block in stage.blocks if block in counts]
        changed, predicted = sum(count.changed for count in own), sum(count.predicted for count in own)
        cells = row(stage=number, answers_changed=changed / len(own) / len(_pairs(subject)) if own else np.nan)
        table.append(cells | row(changes_predicted=predicted / changed if changed else np.nan))
    return Readings(stages=table).record(
        "interventions_",
        predicted=total.predicted / total.changed,
        predicted_by_blocks=total.by_blocks / total.changed,
        predicted_characters=total.by_characters / total.changed,
        clear=total.clear / total.changed,
        clear_predicted=total.clear_and_predicted / total.clear if total.clear else np.nan,
    )


def _pairs(subject: Subject) -> Integers:
    return subject.rng("intervention pairs").permutation(subject.all_pairs)[:PAIRS]


def _shuffler(subject: Subject, blocks: list[int]) -> Callable[[int, int], _Counts]:
    group, (_, spectrum, program) = subject.group, extracted.on(subject)
    pairs, intact = _pairs(subject), Scorer.of(program.terms, group.order)
    characters = fitted_characters(group, error_profile.on(subject), blocks)
    usual_lead = np.median(lead(intact.scores(pairs)))
    rewire = _wiring(subject, intact)

    def shuffle(block: int, turn: int) -> _Counts:
        moved = subject.rng("shuffled block", turn).permutation(group.order)

        def shuffled(functions: Floats) -> Floats:
            part = project(group.blocks[block].basis, functions)
            return functions - part + part[moved]

        embedding = shuffled(subject.embedding)
        answers = subject.predict([embedding], pairs)[0]
        changed = answers != spectrum.answers[pairs]
        where, answers = pairs[changed], answers[changed]
        scores = rewire(embedding).scores(where)
        predicted, clear = credit(scores, answers), lead(scores) >= CLEAR * usual_lead
        by_blocks = Scorer(shuffled(intact.left), shuffled(intact.right), intact.votes).scores(where)
        by_characters = character_scores(group, characters, where, block, moved)
        return _Counts(
            len(where),
            predicted.sum(),
            credit(_coarse(by_blocks), answers).sum(),
            credit(_coarse(by_characters), answers).sum(),
            int(clear.sum()),
            predicted[clear].sum(),
        )

    return shuffle


def _coarse(scores: Floats) -> Floats:
    """Scores that differ by rounding alone are made equal, so that a tie shares its credit."""
    return np.rint(scores / np.abs(scores).max(initial=1e-30) * 1e9)


def _wiring(subject: Subject, intact: Scorer) -> Callable[[Floats], Scorer]:
    """The program's u and v as functions of an embedding, by kernel ridge regression on the intact one.

    A transformer often embeds only part of a block, and gets the rest by multiplying that part by a sign. The logits
    cannot show this, but the embedding does: the function is then not in the span of its features.
    """
    mean, features = subject.embedding.mean(0), subject.centred_embedding
    size = (features**2).sum(1).mean()

    def kernel(embedding: Floats) -> Floats:
        similarity = (embedding - mean) @ features.T / size
        return 1 + similarity + PRODUCTS * similarity**2

    own = kernel(subject.embedding)
    left, right = np.linalg.solve(own + RIDGE * np.eye(len(own)), np.array([intact.left, intact.right]))

    def rewire(embedding: Floats) -> Scorer:
        change = kernel(embedding) - own
        return Scorer(intact.left + change @ left, intact.right + change @ right, intact.votes)

    return rewire
