"""The instruments, run together so that they share their forward passes."""

from collections.abc import Sequence

from algebra.verified import VerifiedGroup
from instruments.core.readings import Readings, combine
from instruments.core.subject import Subject
from instruments.embedding.ablation import block_ablation
from instruments.embedding.dimension import dimension
from instruments.embedding.power_maps import power_maps
from instruments.embedding.quotients import quotient_coordinates
from instruments.embedding.sufficiency import minimal_set, retention, used_set_audit
from instruments.neurons.accounts import accounts
from instruments.neurons.cosets import coset_concentration, subgroup_ablation
from instruments.neurons.purity import neuron_purity
from instruments.occupancy import occupancy, occupied_set, top_block_share
from instruments.product.fourier import key_losses
from instruments.product.readout import readout
from instruments.product.share import product_share
from instruments.published.cell import used_set
from instruments.published.product_fits import product_fits
from model.protocol import Model
from model.training.split import Split

CALIBRATED = (
    occupied_set,
    occupancy,
    dimension,
    product_share,
    readout,
    key_losses,
    block_ablation,
    retention,
    minimal_set,
    quotient_coordinates,
    power_maps,
    neuron_purity,
    coset_concentration,
    subgroup_ablation,
    accounts,
)
PUBLISHED_ONLY = (top_block_share, product_fits)


def measure(
    network: Model, group: VerifiedGroup, split: Split | None = None, seed: int = 0, published: bool = True
) -> Readings:
    """Every reading of one network. Edits are scored on the clean test set, or without a split on all pairs."""
    subject = Subject(network, group, split, seed)
    parts = [Readings().record(accuracy=subject.right.mean(), scored_pairs=len(subject.scored))]
    parts += [tool.on(subject) for tool in CALIBRATED + PUBLISHED_ONLY * published]
    if published:
        parts.append(product_fits.on(subject, site="pre"))
    return combine(parts, published)


def measure_alone(network: Model, group: VerifiedGroup, split: Split | None = None, seed: int = 0) -> Readings:
    """The same, with the published used set of a cell in which this network is the only seed."""
    readings = measure(network, group, split, seed)
    excess = [cells.get("ablation_excess", 0.0) for cells in readings.blocks]
    return combine([readings, used_set_audit(network, group, split, seed, blocks=used_set(excess), excess=excess)])


def follow(network: Model, group: VerifiedGroup, split: Split | None, blocks: Sequence[int]) -> Readings:
    """The cheap readings of a training snapshot. `blocks` is the occupied set at the end of training."""
    subject = Subject(network, group, split)
    parts = [tool.on(subject) for tool in (occupied_set, occupancy, dimension)]
    return combine([*parts, key_losses.on(subject, blocks=tuple(blocks))])


def baseline(network: Model, group: VerifiedGroup, split: Split | None, blocks: Sequence[int]) -> Readings:
    """Product share and readout of a memorised snapshot, over the blocks that it will come to occupy."""
    subject = Subject(network, group, split)
    return combine(tool.on(subject, blocks=tuple(blocks)) for tool in (product_share, readout))
