"""Does the network compute the product in a quotient G/N, as a coordinate of its own?"""

import hashlib
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from instruments.core.controls import Part, correct, run_controls
from instruments.core.instrument import instrument, shared
from instruments.core.measures import Measure
from instruments.core.readings import Readings, row
from instruments.core.spectra import Floats, Integers, Mask, cell_means
from instruments.core.subject import Subject

MAX_QUOTIENTS = 200
SAMPLE_SEED = 0  # not the network's seed: the seeds of a cell must test the same quotients
NOISE_DISCOUNT = 3  # standard deviations of luck that a quotient must make up before it is chosen

# The samples of pairs: the half that chooses a quotient, the half that scores it, and both together.
CHOOSING, SCORING, BOTH = range(3)

SIMPLE = "the group is simple, so it has no proper quotient"


def chosen_measures(prefix: str, suffix: str, chosen: str) -> list[Measure]:
    """The declarations of what `QuotientTests.scores_of` gives, for the quotient that is called `chosen`."""
    measures = [
        Measure("order", "Quotient's order", f"The order of {chosen}."),
        Measure(
            "sufficiency_excess",
            "Quotient sufficiency excess",
            f"How much more often the answer lies in the right coset of {chosen} when the embedding keeps only its "
            "means over those cosets than when it keeps a random part of the same rank and size.",
            null=0.0,
            better="higher",
        ),
        Measure(
            "necessity_excess",
            "Quotient necessity excess",
            f"How much less often the answer lies in the right coset of {chosen} when the embedding loses its means "
            "over those cosets than when it loses a random part of the same rank and size.",
            null=0.0,
            better="higher",
            question="Quotient necessity",
        ),
        Measure(
            "accuracy_restricted",
            "Coset accuracy, restricted",
            f"The share of answers in the right coset of {chosen} when the embedding keeps only its coset means.",
        ),
        Measure(
            "accuracy_ablated",
            "Coset accuracy, ablated",
            f"The share of answers in the right coset of {chosen} when the embedding loses its coset means.",
        ),
    ]
    return [replace(each, name=prefix + each.name, label=each.label + suffix) for each in measures]


class QuotientTests(NamedTuple):
    kernels: Mask  # [quotient, element]: the normal subgroups
    complete: bool  # whether they are all of them
    scores: dict[str, Floats]  # by column: [sample, quotient]

    @property
    def orders(self) -> Integers:
        return self.kernels.shape[1] // self.kernels.sum(1)

    def scores_of(self, quotient: int, sample: int) -> dict[str, float]:
        names = ("sufficiency_excess", "necessity_excess", "accuracy_restricted", "accuracy_ablated")
        return {"order": self.orders[quotient]} | {name: self.scores[name][sample, quotient] for name in names}


def quotient_key(members: Mask) -> str:
    """A name for G/N that depends on the members of N alone."""
    digest = hashlib.sha256(np.packbits(members).tobytes()).hexdigest()
    return f"{len(members) // members.sum()}-{digest[:8]}"


def _by_sample(hits: Mask, places: Integers) -> Floats:
    """[quotient, trial] to [sample, quotient]: the share of hits in each sample of pairs."""
    return np.array([hits[:, places % 2 == 0].mean(1), hits[:, places % 2 == 1].mean(1), hits.mean(1)])


@shared
def quotient_tests(subject: Subject) -> QuotientTests:
    """Coset accuracy when the embedding is averaged over the cosets of each N, or loses that average."""
    group, embedding = subject.group, subject.embedding
    tests = QuotientTests(*group.normal_subgroups(MAX_QUOTIENTS, SAMPLE_SEED), scores={})
    if not len(tests.kernels):
        return tests
    cosets = np.array([group.cosets(members, "left") for members in tests.kernels])  # [quotient, element]
    norms = [float(np.linalg.norm(cell_means(coset_of, embedding))) for coset_of in cosets]
    parts = [Part(order, norm) for order, norm in zip(tests.orders, norms, strict=True)]

    def coset_accuracy(predictions: Integers, places: Integers) -> Floats:
        labels = subject.products[subject.edit_pairs[places]]
        return _by_sample(np.take_along_axis(cosets, predictions, 1) == cosets[:, labels], places)

    scores, everywhere = tests.scores, np.arange(len(subject.edit_pairs))
    for name, base, sign in (("restricted", np.zeros_like(embedding), 1), ("ablated", embedding, -1)):
        edits = (base + sign * cell_means(coset_of, embedding) for coset_of in cosets)
        predictions = subject.predict(edits, subject.edit_pairs)
        controls = run_controls(subject, f"quotient {name}", parts, base, sign)
        scores[f"accuracy_{name}"] = coset_accuracy(predictions, everywhere)
        scores[f"control_{name}"] = coset_accuracy(controls.predictions, controls.places)
        scores[f"exact_{name}"] = _by_sample(correct(subject, predictions), everywhere)
    scores["sufficiency_excess"] = scores["accuracy_restricted"] - scores["control_restricted"]
    scores["necessity_excess"] = scores["control_ablated"] - scores["accuracy_ablated"]
    return tests


NOISE = Measure(
    "quotient_noise",
    "Quotient's noise",
    "The standard deviation that luck alone gives to the chosen quotient's coset accuracy.",
)
CHOSEN = chosen_measures("quotient_", "", "the best quotient (chosen on half the pairs, and scored on the rest)")


@instrument(
    Measure("quotients_tested", "Quotients tested", "How many quotients of the group were tested."),
    Measure(
        "quotients_complete",
        "All quotients tested",
        f"This is 1 if every quotient was tested, and 0 if there are over {MAX_QUOTIENTS} and a fixed sample was.",
    ),
    NOISE,
    *CHOSEN,
    needs=("embedding",),
    columns={
        "quotients": {
            "quotient": "A name for the quotient: its order, and a hash of the normal subgroup's members.",
            "order": "How many cosets it has.",
            "chosen": "Whether it is the one that the measures describe.",
            "accuracy_restricted": "The share of answers in the right coset, with only the embedding's coset means.",
            "control_restricted": "The same share with only a random part of equal rank and size.",
            "exact_restricted": "The share of answers that are exactly right, with only the coset means.",
            "accuracy_ablated": "The share of answers in the right coset, without the embedding's coset means.",
            "control_ablated": "The same share without a random part of equal rank and size.",
            "exact_ablated": "The share of answers that are exactly right, without the coset means.",
            "sufficiency_excess": "`accuracy_restricted` less `control_restricted`.",
            "necessity_excess": "`control_ablated` less `accuracy_ablated`.",
        }
    },
)
def quotient_coordinates(subject: Subject) -> Readings:
    """Is there a quotient whose product the network computes from the operands' cosets alone?"""
    tests = quotient_tests.on(subject)
    readings = Readings().record(quotients_tested=len(tests.kernels), quotients_complete=tests.complete)
    if not len(tests.kernels):
        return readings.decline(SIMPLE, *(measure.name for measure in (NOISE, *CHOSEN)))

    # Averaged over r cosets, a network makes only r² distinct guesses, and both halves of the pairs see the same
    # ones. So holding pairs out cannot expose a small quotient's luck, and the choice must discount it. Each guess
    # is right with chance 1/r, so their mean has the variance (1/r)(1 - 1/r) / r².
    orders = tests.orders
    noise = np.sqrt(orders - 1) / orders**2
    best = int((tests.scores["sufficiency_excess"][CHOOSING] - NOISE_DISCOUNT * noise).argmax())
    for number, members in enumerate(tests.kernels):
        scores = {name: column[BOTH, number] for name, column in tests.scores.items()}
        readings.quotients.append(
            row(quotient=quotient_key(members), order=orders[number], chosen=number == best, **scores)
        )
    return readings.record("quotient_", noise=noise[best], **tests.scores_of(best, SCORING))
