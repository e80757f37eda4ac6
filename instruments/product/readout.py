"""How much of the logits is a character of a b c⁻¹?

For one pair, c ↦ w = a b c⁻¹ is a bijection. So every pair has the same design, and a least-squares fit
is the projection of m(w), the mean logit at w, on the span of the features. Blocks are orthogonal, so
each adds its own share to R².
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from algebra.verified import VerifiedGroup
from instruments.core.readings import PUBLISHED, Readings, rows
from instruments.core.spectra import Floats, Integers, product_summer, sum_by_block, sum_by_product
from instruments.core.subject import Subject, instrument
from instruments.occupancy import occupied_blocks
from instruments.product.share import NO_SPLIT

KEY_COSINE = 0.005  # Chughtai, Chan and Nanda (2023)
FITS = ("r2_linear", "r2_characters", "r2_entries", "gain_over_abelianisation", "gain_over_characters")


class Profile(NamedTuple):
    """The centred logits of some pairs."""

    mean: Floats  # [w]
    energy: float  # the mean over pairs of the logits' sum of squares


class Shares(NamedTuple):
    """[block]: the R² that each kind of feature adds."""

    real: Floats
    imaginary: Floats
    entries: Floats


def profiles(subject: Subject, subsets: list[Integers]) -> list[Profile]:
    group, summer = subject.group, product_summer(subject.group, subsets)
    sums, squares = [], np.zeros(group.order**2)
    for table in subject.tables("logits"):
        sums.append(sum_by_product(summer, table))
        squares += np.einsum("cab,cab->ab", table, table).ravel()
    w = group.table[:, group.inverse].ravel()  # at [product, output]
    return [
        Profile(np.bincount(w, summed.ravel()) / len(pairs), squares[pairs].mean())
        for summed, pairs in zip(np.concatenate(sums, axis=-1), subsets, strict=True)
    ]


def character_parts(group: VerifiedGroup) -> Floats:
    """[part, block, element]: Re χ and Im χ as unit vectors. Im χ is zero unless the block is complex."""
    characters = np.array([group.irreps[block.irreps[0]].character for block in group.blocks])
    is_complex = np.array([[block.indicator == 0] for block in group.blocks])
    return np.array([characters.real, characters.imag * is_complex]) * np.sqrt((1 + is_complex) / group.order)


def shares(group: VerifiedGroup, fitted: Profile, scored: Profile) -> Shares:
    def explained(features: Floats) -> Floats:
        slopes = features @ fitted.mean
        return slopes * (2 * features @ scored.mean - slopes) / scored.energy

    real, imaginary = explained(character_parts(group))
    return Shares(real, imaginary, sum_by_block(group, explained(group.basis.T)))


def record_fits(
    readings: Readings,
    name: str,
    group: VerifiedGroup,
    blocks: Sequence[int],
    characters: Floats,
    entries: Floats,
) -> None:
    """Record the three R² and the two gains over some blocks, under `name` with each fit in its braces."""
    linear = [j for j in blocks if group.blocks[j].degree == 1]
    r2 = characters[linear].sum(), characters[list(blocks)].sum(), entries[list(blocks)].sum()
    values = dict(zip(FITS, (*r2, r2[1] - r2[0], r2[2] - r2[1]), strict=True))
    if all(block.degree > 1 for block in group.blocks[1:]):
        del values["gain_over_abelianisation"]
        readings.decline("the group is perfect", name.format("gain_over_abelianisation"))
    readings.record(**{name.format(key): value for key, value in values.items()})


def forward_selection(gains: Floats) -> list[int]:
    """The published sparse set: add the best block until R² reaches 0.95 or would gain less than 0.01."""
    first, *rest = (1 + np.argsort(-gains[1:], kind="stable")).tolist()
    chosen = [first]
    for block in rest:
        if gains[chosen].sum() >= 0.95 or gains[block] < 0.01:
            break
        chosen.append(block)
    return chosen


@instrument
def readout(subject: Subject, blocks: tuple[int, ...] | None = None) -> Readings:
    """R² of linear characters, all characters and all matrix entries, over all blocks and the given ones.

    The given blocks are by default the occupied ones.
    """
    group, n, readings = subject.group, subject.group.order, Readings()
    shuffled = subject.rng("readout").permutation(n * n)
    subsets = [subject.all_pairs, subject.scored, *np.split(shuffled, [round(0.7 * n * n)])]
    whole, held_out, fitted, scored = found = profiles(subject, subsets)
    if not all(profile.energy for profile in found):
        return readings.decline("the logits are flat", *(f"readout_{fit}" for fit in FITS))

    everything = range(1, len(group.blocks))
    occupied = occupied_blocks.on(subject) if blocks is None else blocks
    for suffix, profile in (("_heldout", held_out), ("", whole)):
        real, imaginary, entries = shares(group, profile, profile)
        for name, chosen in (("readout_{}" + suffix, everything), ("readout_occupied_{}" + suffix, occupied)):
            if suffix and subject.split is None:
                readings.decline(NO_SPLIT, *map(name.format, FITS))
            else:
                record_fits(readings, name, group, chosen, real + imaginary, entries)

    published = shares(group, fitted, scored)
    record_fits(readings, PUBLISHED + "readout_{}", group, everything, published.real, published.entries)
    sparse = forward_selection(published.real)
    readings.record(
        PUBLISHED + "readout_",
        sparse_blocks=len(sparse),
        sparse_r2=published.real[sparse].sum(),
        characters_suffice=readings.values[PUBLISHED + "readout_gain_over_characters"] <= 0.01,
    )

    cosines = character_parts(group)[0] @ whole.mean / np.sqrt(whole.energy)
    # In a small group noise reaches the authors' threshold, so a key irrep must also clear four sigma.
    key = cosines > max(KEY_COSINE, 4 / np.sqrt(n * n * (n - 1)))
    columns = {PUBLISHED + "readout_sparse": np.isin(range(len(key)), sparse)}
    readings.blocks = rows(
        "block",
        character_cosine=cosines,
        key_irrep=key,
        readout_r2_characters=real + imaginary,
        readout_r2_entries=entries,
        **columns,
    )
    return readings.record(key_irreps=key.sum())
