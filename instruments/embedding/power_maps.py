"""Does the network carry or use g ↦ g^p, beyond what its block energies already imply?

The fibres of g ↦ g^p partition the group. So do those of each translate g ↦ (gt)^p, and the functions on them
have exactly the same energy in every block. A network that cares about its blocks alone cannot prefer the true
partition to its translates, so they are the null. docs/instruments.md says what the test cannot show.
"""

from collections.abc import Sequence

import numpy as np

from algebra.verified import VerifiedGroup
from instruments.core.controls import cannot_multiply, margins_lost
from instruments.core.instrument import Undefined, instrument
from instruments.core.measures import Measure
from instruments.core.readings import Readings
from instruments.core.spectra import Floats, Integers, cell_means
from instruments.core.subject import Subject

# The most translates in each null. Testing use costs two forward passes for each, so it takes fewer.
CARRY_TRANSLATES = 255
USE_TRANSLATES = 15
USE_PAIRS = 4096
NUDGE = 0.05  # the share by which a part of the embedding is weakened and strengthened, to find a slope
TIE = 1e-3  # two partitions whose scores are this close are level

CARRIED = ("carried", "carried_null", "carried_excess", "carried_rank")
USED = ("used_excess", "used_rank")


def translated_fibres(group: VerifiedGroup, prime: int) -> Integers:
    """[translate, element]: the distinct partitions, the true one first. Each fibre is named by its least member."""
    powers, found = group.power(prime), {}
    for shift in np.roll(group.elements, -group.identity):
        _, least_members, fibre_of = np.unique(powers[group.table[:, shift]], return_index=True, return_inverse=True)
        partition = least_members[fibre_of]
        found[partition.tobytes()] = partition
    return np.array(list(found.values()))


def _place_of_first(scores: Floats) -> int:
    """The place of the first among them all, from the top. A tie counts against it."""
    return int((scores >= scores[0] - TIE).sum())


def _lead_slopes(subject: Subject, partitions: Sequence[Integers]) -> Floats:
    """[partition]: how fast the right logit's lead grows with the embedding's part that is constant on its cells.

    This is to first order only. Deleting the part outright adds a term in both operands' parts at once, and that
    favours the partition through the identity even in a network that knows nothing of powers.
    """
    # Not the clean test set: it lacks most commuting pairs, and whether a and b commute is tied to their powers.
    pairs = subject.rng("power pairs").permutation(subject.all_pairs)[:USE_PAIRS]
    nudges = [NUDGE * cell_means(fibres, subject.centred_embedding) for fibres in partitions]
    weakened = margins_lost(subject, (subject.embedding - nudge for nudge in nudges), pairs)
    strengthened = margins_lost(subject, (subject.embedding + nudge for nudge in nudges), pairs)
    return (weakened - strengthened) / (2 * NUDGE)


@instrument(
    Measure(
        "power_{p}_translates",
        "Translates of g^{p}",
        "How many different ways the maps g ↦ (gt)^{p}, for all t, have of sorting the elements by their value.",
    ),
    Measure(
        "power_{p}_carried",
        "g^{p} carried",
        "The share of the centred embedding's energy that is a function of g^{p}.",
        null="power_{p}_carried_null",
        better="higher",
    ),
    Measure(
        "power_{p}_carried_null",
        "g^{p} carried, null",
        "The mean share of the centred embedding's energy that is a function of (gt)^{p}, over the other translates.",
    ),
    Measure(
        "power_{p}_carried_excess",
        "g^{p} carried, excess",
        "How much more of the embedding's energy is a function of g^{p} than of a translate (gt)^{p}, on average.",
        null=0.0,
        better="higher",
        question="Power map carried",
    ),
    Measure(
        "power_{p}_carried_rank",
        "g^{p} carried, rank",
        "The place of g^{p} among its translates by the embedding's energy that each explains, where 1 is the top.",
    ),
    Measure(
        "power_{p}_used_excess",
        "g^{p} used, excess",
        "How much faster the right logit's lead grows, as a share of itself, when the embedding's function of g^{p} "
        "is strengthened than when its function of a translate (gt)^{p} is.",
        null=0.0,
        better="higher",
        question="Power map used",
    ),
    Measure(
        "power_{p}_used_rank",
        "g^{p} used, rank",
        "The place of g^{p} among up to 16 translates by how much the right logit owes to each, where 1 is the top.",
    ),
    needs=("embedding",),
)
def power_maps(subject: Subject) -> Readings:
    """For each prime p in the order, does the embedding hold a function of g^p, and does the answer use it?"""
    readings, centred = Readings(), subject.centred_embedding
    if not centred.any():
        raise Undefined("the embedding is constant")
    for prime in subject.group.primes:
        prefix = f"power_{prime}_"
        true, *others = translated_fibres(subject.group, prime)
        if not others:
            reason = f"every translate of g^{prime} has the same fibres, so block energies already decide it"
            readings.decline(reason, *(prefix + name for name in ("translates", *CARRIED, *USED)))
            continue
        partitions = [true, *subject.rng("power", prime).permutation(others)[:CARRY_TRANSLATES]]
        shares = np.array([(cell_means(fibres, centred) ** 2).sum() for fibres in partitions]) / (centred**2).sum()
        readings.record(
            prefix,
            translates=1 + len(others),
            carried=shares[0],
            carried_null=shares[1:].mean(),
            carried_excess=shares[0] - shares[1:].mean(),
            carried_rank=_place_of_first(shares),
        )
        if no_skill := cannot_multiply(subject):
            readings.decline(no_skill, *(prefix + name for name in USED))
        else:
            slopes = _lead_slopes(subject, partitions[: 1 + USE_TRANSLATES])
            readings.record(prefix, used_excess=slopes[0] - slopes[1:].mean(), used_rank=_place_of_first(slopes))
    return readings
