"""How much of the logits is a character of a b c⁻¹, and how much is some other function of that word?

Blocks are orthogonal, so each adds its own share to R².
"""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from algebra.verified import VerifiedGroup
from instruments.core.instrument import instrument
from instruments.core.measures import Measure
from instruments.core.readings import Readings, rows
from instruments.core.spectra import Floats
from instruments.core.subject import Subject
from instruments.occupancy import key_blocks
from instruments.product.share import NO_SPLIT
from instruments.product.words import Profile, character_parts, nested_fits, profile, rotation_shares

KEY_COSINE = 0.005  # the threshold of Chughtai, Chan and Nanda (2023)
KEY_SIGMAS = 4  # in a small group noise reaches that threshold, so a key irrep must also stand this far above noise

PERFECT = "the group is perfect"

# Each fit's label, and the start of its meaning.
FITS = {
    "r2_linear": (
        "Linear character R²",
        "The share of the logits' variance that the characters of degree 1 explain, as functions of abc⁻¹",
    ),
    "r2_characters": (
        "Character R²",
        "The share of the logits' variance that characters explain, as functions of abc⁻¹",
    ),
    "r2_entries": (
        "Matrix entry R²",
        "The share of the logits' variance that the irreps' matrix entries explain, as functions of abc⁻¹ and of "
        "its rotations bc⁻¹a and c⁻¹ab",
    ),
    "gain_over_abelianisation": (
        "Gain over abelianisation",
        "How much more of the logits' variance all characters explain than those of degree 1 alone",
    ),
    "gain_over_characters": (
        "Gain over characters",
        "How much more of the logits' variance the irreps' matrix entries explain than their characters alone",
    ),
}


def _measures() -> Iterator[Measure]:
    over_blocks = [("", "", ""), ("occupied_", ", occupied blocks", ", using only the occupied blocks")]
    over_pairs = [("", "", ""), ("_heldout", ", held out", ", on the clean test pairs")]
    for (prefix, blocks_label, blocks), (suffix, pairs_label, pairs) in product(over_blocks, over_pairs):
        is_main = not prefix and not suffix
        for fit, (label, meaning) in FITS.items():
            yield Measure(
                f"readout_{prefix}{fit}{suffix}",
                label + blocks_label + pairs_label,
                f"{meaning}{blocks}{pairs}.",
                null=0.0,
                better="higher",
                question=label if is_main and fit.startswith("gain") else None,
                headline=is_main and fit == "r2_characters",
            )


def _character_shares(group: VerifiedGroup, logits: Profile) -> Floats:
    """[block]: the R² that the real and imaginary parts of its character add."""
    return ((character_parts(group) @ logits.means[0]) ** 2).sum(0) / logits.energy


@instrument(
    *_measures(),
    Measure(
        "key_irreps",
        "Key irreps",
        "How many blocks have a character χ(abc⁻¹) that the logits follow more closely than noise would.",
    ),
    version=2,
    moments=("analysed", "memorised"),
    columns={
        "blocks": {
            "character_cosine": "The cosine between the logits and the real part of the block's χ(abc⁻¹).",
            "key_irrep": f"Whether that cosine is above {KEY_COSINE}, and {KEY_SIGMAS} standard deviations of noise.",
            "readout_r2_characters": "The share of the logits' variance that the block's character explains.",
            "readout_r2_entries": "The share that its matrix entries explain, over the three rotations of abc⁻¹.",
        }
    },
)
def readout(subject: Subject, blocks: Sequence[int] | None = None) -> Readings:
    """How much of the logits do linear characters, all characters and all matrix entries explain?

    Each fit is given over all blocks, and over the given ones, which are by default the occupied ones.
    """
    group, n, readings = subject.group, subject.group.order, Readings()
    block_sets = {"readout_": range(1, len(group.blocks)), "readout_occupied_": key_blocks(subject, blocks)}

    def record_fits(logits: Profile, suffix: str) -> tuple[Floats, Floats]:
        characters, entries = _character_shares(group, logits), rotation_shares(group, logits)
        for prefix, chosen in block_sets.items():
            fits = nested_fits(group, chosen, characters, entries)
            readings.record(prefix, **{fit + suffix: value for fit, value in fits.items()})
            readings.decline(PERFECT, *(prefix + fit + suffix for fit in FITS if fit not in fits))
        return characters, entries

    whole = profile(subject, subject.all_pairs)
    characters, entries = record_fits(whole, "")
    if subject.split is None:
        readings.decline(NO_SPLIT, *(f"{prefix}{fit}_heldout" for prefix in block_sets for fit in FITS))
    else:
        record_fits(profile(subject, subject.split.clean), "_heldout")

    real_parts, _ = character_parts(group)
    cosines = real_parts @ whole.means[0] / np.sqrt(whole.energy)
    noise = 1 / np.sqrt(n * n * (n - 1))  # the centred logits have n²(n - 1) degrees of freedom
    is_key = cosines > max(KEY_COSINE, KEY_SIGMAS * noise)
    readings.blocks = rows(
        "block",
        character_cosine=cosines,
        key_irrep=is_key,
        readout_r2_characters=characters,
        readout_r2_entries=entries,
    )
    return readings.record(key_irreps=is_key.sum())
