"""Does the network carry or use g ↦ g^p, beyond what its block energies already imply?

The fibres of g ↦ g^p partition the group. So do those of each translate g ↦ (gt)^p, and the functions on them
have exactly the same energy in every block. A network that cares about its blocks alone cannot prefer the true
partition to its translates, so they are the null. docs/instruments.md says what the test cannot show.
"""

import numpy as np

from algebra.verified import VerifiedGroup
from instruments.core.controls import cannot_multiply, margins_lost
from instruments.core.readings import Readings
from instruments.core.spectra import Floats, Integers, cell_means
from instruments.core.subject import Subject, instrument

CARRY_TRANSLATES, USE_TRANSLATES = 255, 15
NUDGE, USE_PAIRS = 0.05, 4096


def translated_fibres(group: VerifiedGroup, prime: int) -> Integers:
    """[translate, element]: the distinct partitions, the true one first. Each fibre is named by its least member."""
    found = {}
    for powers in group.power(prime)[group.table.T[np.roll(group.elements, -group.identity)]]:
        _, first, fibre_of = np.unique(powers, return_index=True, return_inverse=True)
        found[first[fibre_of].tobytes()] = first[fibre_of]
    return np.array(list(found.values()))


def _rank(values: Floats) -> int:
    """The place of the first among them all, from the top. A tie counts against it."""
    return int((values >= values[0] - 1e-3).sum())


@instrument
def power_maps(subject: Subject) -> Readings:
    """For each prime: the embedding's share that is a function of g^p, and the margin owed to that share."""
    readings, centred = Readings(), subject.centred_embedding
    # Not the clean test set: it lacks most commuting pairs, and whether a and b commute is tied to their powers.
    pairs = subject.rng("power pairs").permutation(subject.all_pairs)[:USE_PAIRS]
    for prime in subject.group.primes:
        prefix, (true, *others) = f"power_{prime}_", translated_fibres(subject.group, prime)
        names = [prefix + name for name in ("carried_excess", "carried_rank", "used_excess", "used_rank")]
        if not others or not centred.any():
            reason = f"every translate of g^{prime} has the same fibres, so block energies already decide it"
            readings.decline(reason if centred.any() else "the embedding is constant", *names)
            continue
        partitions = [true, *subject.rng("power", prime).permutation(others)[:CARRY_TRANSLATES]]
        shares = np.array([(cell_means(fibres, centred) ** 2).sum() for fibres in partitions]) / (centred**2).sum()
        readings.record(
            prefix,
            translates=1 + len(others),
            carried=shares[0],
            carried_null=shares[1:].mean(),
            carried_excess=shares[0] - shares[1:].mean(),
            carried_rank=_rank(shares),
        )
        if no_skill := cannot_multiply(subject):
            readings.decline(no_skill, *names[2:])
            continue
        # To first order only. Deleting the part outright adds a term in both operands' parts at once, and that
        # favours the partition through the identity even in a network that knows nothing of powers.
        parts = [NUDGE * cell_means(fibres, centred) for fibres in partitions[: 1 + USE_TRANSLATES]]
        less, more = (margins_lost(subject, (subject.embedding + sign * x for x in parts), pairs) for sign in (-1, 1))
        lost = (less - more) / (2 * NUDGE)
        readings.record(prefix, used_excess=lost[0] - lost[1:].mean(), used_rank=_rank(lost))
    return readings
