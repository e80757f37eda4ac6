"""The published readout fits: of the word a b c⁻¹ alone, without Im χ, fitted on some pairs and scored on others."""

import numpy as np

from instruments.core.instrument import instrument
from instruments.core.measures import Measure
from instruments.core.readings import Readings, rows
from instruments.core.spectra import Floats, sum_by_block
from instruments.core.subject import Subject
from instruments.product.readout import FITS, PERFECT
from instruments.product.words import character_parts, nested_fits, profile

PREFIX = "published.readout_"

FITTED_SHARE = 0.7  # of the pairs; the rest score the fit
ENOUGH_R2 = 0.95  # the sparse set stops growing here,
NEGLIGIBLE_GAIN = 0.01  # or when the next block would add less than this

_MEANINGS = {fit: meaning for fit, (_, meaning) in FITS.items()} | {
    "r2_entries": "The share of the logits' variance that the irreps' matrix entries explain, as functions of abc⁻¹"
}


def forward_selection(gains: Floats) -> list[int]:
    """The sparse set of blocks, from the R² [block] that each adds."""
    first, *rest = (1 + np.argsort(-gains[1:], kind="stable")).tolist()
    chosen = [first]
    for block in rest:
        if gains[chosen].sum() >= ENOUGH_R2 or gains[block] < NEGLIGIBLE_GAIN:
            break
        chosen.append(block)
    return chosen


@instrument(
    *(
        Measure(
            PREFIX + fit,
            f"{label}, published",
            f"{_MEANINGS[fit]}, using only the real parts of characters, fitted on 70% of the pairs and scored on "
            "the rest.",
            null=0.0,
            better="higher",
            question=label if fit.startswith("gain") else None,
        )
        for fit, (label, _) in FITS.items()
    ),
    Measure(
        PREFIX + "sparse_blocks",
        "Sparse set of characters, published",
        "How many characters are chosen, the best first, before R² reaches 0.95 or would gain less than 0.01.",
    ),
    Measure(
        PREFIX + "sparse_r2",
        "R² of the sparse set, published",
        "The share of the logits' variance that those chosen characters explain.",
        null=0.0,
        better="higher",
    ),
    Measure(
        PREFIX + "characters_suffice",
        "Characters suffice, published",
        "This is 1 if the published gain over characters is at most 0.01, and otherwise 0.",
    ),
    reading="published",
    moments=("analysed", "memorised"),
    columns={"blocks": {PREFIX + "sparse": "Whether the block's character is in the sparse set."}},
)
def published_readout(subject: Subject) -> Readings:
    """How much of the logits do the real parts of characters explain, and how much more do matrix entries?"""
    group, pairs = subject.group, subject.rng("readout").permutation(len(subject.all_pairs))
    fitting_pairs, scoring_pairs = np.split(pairs, [round(FITTED_SHARE * len(pairs))])
    fitted = profile(subject, np.sort(fitting_pairs), rotations=False)
    scored = profile(subject, np.sort(scoring_pairs), rotations=False)

    def explained(features: Floats) -> Floats:
        """[feature]: the R² that each orthonormal function of the word adds on the scoring pairs."""
        slopes = features @ fitted.means[0]
        return slopes * (2 * features @ scored.means[0] - slopes) / scored.energy

    real_parts, _ = character_parts(group)
    characters, entries = explained(real_parts), sum_by_block(group, explained(group.basis.T))
    fits, sparse = nested_fits(group, range(1, len(group.blocks)), characters, entries), forward_selection(characters)
    readings = Readings(blocks=rows("block", **{PREFIX + "sparse": np.isin(range(len(group.blocks)), sparse)}))
    readings.decline(PERFECT, *(PREFIX + fit for fit in FITS if fit not in fits))
    return readings.record(
        PREFIX,
        **fits,
        sparse_blocks=len(sparse),
        sparse_r2=characters[sparse].sum(),
        characters_suffice=fits["gain_over_characters"] <= NEGLIGIBLE_GAIN,
    )
