"""What measuring will cost, known beforehand. Nothing here needs torch.

The rates were fitted on one core of an AMD Zen 5, to networks of order 24 to 512. They plan a study's time and
memory, and weigh the instruments for a progress bar. No reading depends on them.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from algebra.verified import VerifiedGroup
from instruments.core.controls import DRAWS, RUN_PAIRS
from instruments.core.instrument import Instrument
from instruments.core.meter import Work
from instruments.core.size import OPERATIONS_PER_SECOND, STORED_NUMBERS, Size
from instruments.core.subject import Subject
from instruments.embedding.ablation import MARGIN_PAIRS
from instruments.embedding.power_maps import USE_PAIRS, USE_TRANSLATES
from instruments.embedding.quotients import MAX_QUOTIENTS, SAMPLE_SEED
from instruments.embedding.sufficiency import SEARCH_PAIRS
from instruments.published.product_fits import MAX_NUMBERS

if TYPE_CHECKING:
    from model.settings import Settings

NUMBER_SECONDS = 1e-9  # for one plain step over one number of a table
INSTRUMENT_SECONDS = 1e-3  # for an instrument's setting up, however small the network

# Where only the order is known: about the medians of the reference study's panel.
USUAL_BLOCKS, USUAL_QUOTIENTS = 20, 30
USUAL_SNAPSHOTS = 12
USUAL_SEARCHES = 10  # sets of blocks that the search for a minimal one tries

WORKING_BYTES = 100_000_000  # for chunks, folds and libraries' buffers, at any size


class Job(NamedTuple):
    """What the cost of reading one network depends on."""

    size: Size
    blocks: int
    quotients: int
    is_abelian: bool
    edit_pairs: int


def _compact_channels(size: Size, channels: int) -> int:
    """A transformer's neurons and logits are read from its residual stream, so they span no more directions."""
    return min(channels, size.width + 1) if size.heads and size.folds else channels


def _work(job: Job, name: str) -> Work:
    """An instrument that is not listed here is taken to read the logits a few times."""
    size, n, pairs = job.size, job.size.order, job.edit_pairs
    neurons = size.layers * size.neurons
    pre, logits = _compact_channels(size, neurons), _compact_channels(size, n)
    control_pairs = max(pairs, DRAWS * RUN_PAIRS)
    transform = 2 * n / OPERATIONS_PER_SECOND / NUMBER_SECONDS  # the steps that a product with the basis is worth
    matrix_irreps = 0 if job.is_abelian else 1

    # Pairs that are run, and how many of them each embedding is run on.
    runs = {
        "accuracy": (n * n, n * n),  # it fills the tables that the others read
        "block_ablation": (job.blocks * (2 * pairs + MARGIN_PAIRS), pairs),
        "retention": (job.blocks * pairs + control_pairs, pairs),
        "minimal_set": (USUAL_SEARCHES * SEARCH_PAIRS, SEARCH_PAIRS),
        "quotient_coordinates": (2 * job.quotients * (pairs + control_pairs), pairs),
        "power_maps": (matrix_irreps * 2 * USE_TRANSLATES * min(USE_PAIRS, n * n), USE_PAIRS),
        "published_ablation": (job.blocks * control_pairs, control_pairs),
    }
    # Channels that are read on all pairs, and the steps that each number takes.
    reads = {
        "occupancy": (pre, 4 + 2 * transform),
        "product_share": (pre + neurons + logits, 3 + matrix_irreps * (2 + transform)),
        "readout": (n, 4 + 10 * matrix_irreps),
        "key_losses": (n, 8 + transform),
        "neuron_purity": (pre, 2),
        "top_block_share": (pre, 1 + transform),
        "published_readout": (n, 4),
        "product_fits": (matrix_irreps * (pre + neurons) * (n * n * neurons <= MAX_NUMBERS), 30 + 8 * transform),
    }
    # Steps for each number of the neurons' functions of one operand.
    neuron_steps = {"neuron_purity": 100, "coset_concentration": 600, "accounts": 10}

    run_pairs, each = runs.get(name, (0, pairs))
    is_listed = name in {*runs, *reads, *neuron_steps, *_NEARLY_FREE}
    channels, steps = reads.get(name, (0, 1) if is_listed else (n, 20))
    other = INSTRUMENT_SECONDS + neuron_steps.get(name, 0) * 2 * n * neurons * NUMBER_SECONDS
    return Work(run_pairs, size.pair_seconds(each), channels * n * n, steps * NUMBER_SECONDS, other)


_NEARLY_FREE = ("occupied_set", "dimension", "subgroup_ablation", "published_occupancy", "published_quotient")


def _count_quotients(group: VerifiedGroup) -> int:
    kernels, _ = group.normal_subgroups(MAX_QUOTIENTS, SAMPLE_SEED)
    return len(kernels)


def plan(subject: Subject, tools: Iterable[Instrument]) -> dict[str, Work]:
    """By name, the work that each instrument is expected to do on a subject."""
    group = subject.group
    job = Job(
        subject.passes.size, len(group.blocks), _count_quotients(group), group.is_abelian, len(subject.edit_pairs)
    )
    declined = Work(0, 0, 0, 0, INSTRUMENT_SECONDS)
    return {tool.name: _work(job, tool.name) if tool.needs <= subject.offers else declined for tool in tools}


def _size(settings: "Settings", order: int) -> Size:
    values = settings.as_dict()
    layers = values.get("layers", 1)
    folds = layers == 1 and values.get("norm", "none") == "none"
    return Size(order, settings.width, settings.neuron_count, values.get("heads", 0), layers, folds)


def measuring_seconds(
    settings: "Settings",
    order: int,
    published: bool = False,
    group: VerifiedGroup | None = None,
    snapshots: int = USUAL_SNAPSHOTS,
) -> float:
    """About how long one core takes to read one seed of a study: its analysed weights and its snapshots.

    The time depends on how many blocks and quotients the group has. Give the `group`, or usual counts are assumed.

    >>> from model.settings import Settings
    >>> measuring_seconds(Settings(), 64) < measuring_seconds(Settings(), 64, published=True) < 10
    True
    """
    from instruments.battery import wanted  # which imports this module, for its progress

    test_pairs = (1 - settings.train_fraction) * order**2
    if group is None:
        job = Job(_size(settings, order), min(USUAL_BLOCKS, order), USUAL_QUOTIENTS, False, max(1, round(test_pairs)))
    else:
        # A test pair is leaked if it commutes and its mirror image is trained on.
        leaked = settings.train_fraction * len(group.class_sizes) / order
        clean_pairs = max(1, round(test_pairs * (1 - leaked)))
        job = Job(_size(settings, order), len(group.blocks), _count_quotients(group), group.is_abelian, clean_pairs)

    def seconds(moment: str) -> float:
        # Whichever instrument comes first runs all pairs, which is counted as the work of `accuracy`.
        return sum(_work(job, name).seconds for name in {"accuracy", *wanted(published, moment)})

    return seconds("analysed") + seconds("memorised") + snapshots * seconds("snapshots")


def measuring_bytes(settings: "Settings", order: int) -> int:
    """About the most memory that reading one seed takes, beyond that of the libraries and of the seed's weights."""
    size = _size(settings, order)
    neurons = size.layers * size.neurons
    pre, logits = _compact_channels(size, neurons), _compact_channels(size, order)
    post = neurons if pre == neurons else 0  # compact pre-activations give the post-activations too
    stored = min(STORED_NUMBERS, order**2 * (pre + post + 2 * logits))
    fitted = order**2 * neurons if order**2 * neurons <= MAX_NUMBERS else 0  # by the published product test
    # While a snapshot is read, the final weights' tables are still held.
    return WORKING_BYTES + 4 * (stored + max(stored, fitted))
