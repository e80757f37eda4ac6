"""Where in the network does the product ab form?"""

from collections.abc import Iterator, Sequence

import numpy as np

from instruments.core.instrument import instrument
from instruments.core.measures import Measure
from instruments.core.readings import Readings, rows
from instruments.core.spectra import ENERGY_FLOOR, ranks, ratio
from instruments.core.subject import Site, Subject
from instruments.core.sums import interaction_sums
from instruments.occupancy import key_blocks

NO_SPLIT = "no split was given, so no pair is known to be held out"

# The three places, by the name that they have in measures: a label, and what is read there.
PLACES = {
    "pre": ("before the activation", "the neurons before their activation function"),
    "post": ("after the activation", "the neurons after their activation function"),
    "logits": ("in the logits", "the neurons' part of the logits"),
}


def _measures() -> Iterator[Measure]:
    for place, (label, activations) in PLACES.items():
        needs = () if place == "logits" else ("neurons",)
        yield Measure(
            f"product_energy_{place}",
            f"Interaction energy {label}",
            f"In {activations}, the share of the energy that joins both operands within one occupied block.",
            needs=needs,
        )
        yield Measure(
            f"product_share_{place}",
            f"Product share {label}",
            f"Of what joins both operands within an occupied block in {activations}, the share that depends only on "
            "the product ab: 1 means that the product is finished there.",
            null=f"product_null_{place}",
            better="higher",
            question="Product" if place == "post" else None,
            headline=place == "post",
            needs=needs,
        )
        yield Measure(
            f"product_null_{place}",
            f"Product share {label}, unstructured",
            f"The product share that {activations} would have by chance, with the same energy in each block.",
            needs=needs,
        )
        yield Measure(
            f"product_shared_index_{place}",
            f"Product share {label}, shared index",
            f"The product share that {activations} would have if each held one term ρ(a)[i,k] ρ(b)[k,j] of a matrix "
            "product.",
            needs=needs,
        )
        yield Measure(
            f"product_share_{place}_heldout",
            f"Product share {label}, held out",
            f"The product share in {activations}, counting only a pattern that the training and test pairs share.",
            null=f"product_null_{place}",
            better="higher",
            needs=needs,
        )


def _columns() -> dict[str, str]:
    columns = {
        "product_null": "The block's product share by chance, which is one over its rank.",
        "product_shared_index": "Its product share for one term of a matrix product: one over its real dimension.",
        "product_has_power": "Whether those two differ.",
    }
    for place, (label, _) in PLACES.items():
        columns[f"product_energy_{place}"] = f"The share of the energy {label} that has both operands in the block."
        columns[f"product_share_{place}"] = f"The block's product share {label}."
        columns[f"product_share_{place}_heldout"] = f"The block's held-out share {label}, unless it is nearly empty."
    return columns


@instrument(
    *_measures(),
    Measure(
        "product_has_power",
        "Product share has power",
        "This is 0 if, in every occupied block, a term of a matrix product has the same product share as chance, so "
        "that the measure cannot tell them apart, and otherwise 1.",
    ),
    moments=("analysed", "memorised"),
    columns={"blocks": _columns()},
)
def product_share(subject: Subject, blocks: Sequence[int] | None = None) -> Readings:
    """How much of the interaction of a with b is already a function of ab, at three places in the network?

    The measures pool the given blocks, by default the occupied ones, less those of rank 1, whose share is always 1.
    A model that does not expose the neurons' part of its logits is read on the whole logits.
    """
    group, readings = subject.group, Readings()
    block_ranks, real_dims = ranks(group), np.array([block.real_dim for block in group.blocks])
    has_power = real_dims < block_ranks
    pool = [j for j in key_blocks(subject, blocks) if block_ranks[j] > 1]
    columns = {"product_null": 1 / block_ranks, "product_shared_index": 1 / real_dims, "product_has_power": has_power}

    sites: tuple[Site, ...] = ("pre", "post", "mlp_logits" if subject.widths["mlp_logits"] else "logits")
    for place, site in zip(PLACES, sites, strict=True):
        energy_name, share, held_out = (
            f"product_energy_{place}",
            f"product_share_{place}",
            f"product_share_{place}_heldout",
        )
        null, shared_index = f"product_null_{place}", f"product_shared_index_{place}"
        if not subject.widths[site]:
            readings.decline("the model does not expose this site", energy_name, share, null, shared_index, held_out)
            continue
        sums = interaction_sums.on(subject, site=site)
        energy = np.append(0, sums.energy[1:])  # the trivial block has no share
        numerators = {share: sums.product, null: energy / block_ranks, shared_index: energy / real_dims}
        columns[energy_name] = sums.energy
        columns[share] = ratio(sums.product, energy, ENERGY_FLOOR)
        if subject.split is None:
            readings.decline(NO_SPLIT, held_out)
        else:
            numerators[held_out] = sums.held_out
            # The other blocks' terms add noise to this estimate, which drowns a block that holds little.
            is_clear = energy > sums.chance
            columns[held_out] = np.where(is_clear, ratio(sums.held_out, energy, ENERGY_FLOOR), np.nan)

        pooled_energy = energy[pool].sum()
        readings.record(**{energy_name: pooled_energy})
        if not pool:
            readings.decline("every block has rank 1, where any interaction is a function of ab", *numerators)
        elif pooled_energy <= ENERGY_FLOOR:
            readings.decline("the operands do not interact within these blocks at this site", *numerators)
        else:
            readings.record(**{name: part[pool].sum() / pooled_energy for name, part in numerators.items()})
    readings.blocks = rows("block", **columns)
    return readings.record(product_has_power=has_power[pool].any())
