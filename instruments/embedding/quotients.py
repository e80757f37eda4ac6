"""Does the network compute the product in a quotient G/N, as a coordinate of its own?"""

import hashlib

import numpy as np

from instruments.core.controls import Part, run_controls
from instruments.core.readings import PUBLISHED, Readings, row
from instruments.core.spectra import Floats, Integers, Mask, cell_means
from instruments.core.subject import Subject, instrument

MAX_QUOTIENTS = 200
SAMPLE_SEED = 0  # not the network's seed: the seeds of a cell must test the same quotients

HEADLINES = ("order", "sufficiency_excess", "necessity_excess", "accuracy_restricted", "accuracy_ablated")


def quotient_key(members: Mask) -> str:
    """A name for G/N that depends on the members of N alone."""
    digest = hashlib.sha256(np.packbits(members).tobytes()).hexdigest()
    return f"{len(members) // members.sum()}-{digest[:8]}"


def _by_sample(hits: Mask, places: Integers) -> Floats:
    """[quotient, trial] to [sample, quotient]: accuracy on the choosing half, the scoring half, and both."""
    samples = (places % 2 == 0, places % 2 == 1, slice(None))
    return np.array([hits[:, sample].mean(1) for sample in samples])


@instrument
def quotient_coordinates(subject: Subject) -> Readings:
    """Coset accuracy when the embedding is averaged over the cosets of N, or loses that average."""
    group, embedding = subject.group, subject.embedding
    kernels, complete = group.normal_subgroups(MAX_QUOTIENTS, SAMPLE_SEED)
    readings = Readings().record("quotients_", tested=len(kernels), complete=complete)
    if not len(kernels):
        names = [f"{prefix}quotient_{name}" for prefix in ("", PUBLISHED) for name in HEADLINES]
        return readings.decline("the group is simple, so it has no proper quotient", *names)

    cosets = np.array([group.cosets(members, "left") for members in kernels])
    orders = group.order // kernels.sum(1)
    parts = [
        Part(order, float(np.linalg.norm(cell_means(coset_of, embedding))))
        for order, coset_of in zip(orders, cosets, strict=True)
    ]

    def coset_accuracy(predictions: Integers, places: Integers) -> Floats:
        labels = subject.products[subject.scored[places]]
        return _by_sample(np.take_along_axis(cosets, predictions, 1) == cosets[:, labels], places)

    columns, everywhere = {}, np.arange(len(subject.scored))
    for name, edit in (("restricted", lambda part: part), ("ablated", lambda part: embedding - part)):
        predictions = subject.predict((edit(cell_means(of, embedding)) for of in cosets), subject.scored)
        controls = run_controls(subject, f"quotient {name}", parts, edit)
        columns[f"accuracy_{name}"] = coset_accuracy(predictions, everywhere)
        columns[f"control_{name}"] = coset_accuracy(controls.predictions, controls.places)
        columns[f"exact_{name}"] = _by_sample(predictions == subject.products[subject.scored], everywhere)
    columns["sufficiency_excess"] = columns["accuracy_restricted"] - columns["control_restricted"]
    columns["necessity_excess"] = columns["control_ablated"] - columns["accuracy_ablated"]

    # Averaged over cosets, a network makes only r² distinct guesses, and both halves of the pairs see the same
    # ones. So holding pairs out cannot expose a small quotient's luck, and the choice must discount it.
    noise = np.sqrt(orders - 1) / orders**2
    choosing, _, both = columns["sufficiency_excess"]
    choosing = choosing - 3 * noise
    readings.record(quotient_noise=noise[choosing.argmax()])
    for prefix, best, sample in (("", choosing.argmax(), 1), (PUBLISHED, both.argmax(), 2)):
        found = {name: columns[name][sample, best] for name in HEADLINES[1:]}
        readings.record(prefix + "quotient_", order=orders[best], **found)
    readings.quotients = [
        row(
            quotient=quotient_key(members),
            order=orders[number],
            chosen=number == choosing.argmax(),
            **{name: column[2, number] for name, column in columns.items()},
        )
        for number, members in enumerate(kernels)
    ]
    return readings
