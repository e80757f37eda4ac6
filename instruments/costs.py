"""What measuring will cost, known beforehand. Nothing here needs torch.

The rates were fitted on one core of an AMD Zen 5, to networks of order 24 to 512. They plan a study's time and
memory, and weigh the instruments for a progress bar. No reading depends on them.
"""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from algebra.verified import VerifiedGroup
from instruments.core.controls import DRAWS, RUN_PAIRS
from instruments.core.instrument import Instrument
from instruments.core.meter import Work
from instruments.core.size import OPERATIONS_PER_SECOND, STORED_NUMBERS, Size, worth_compacting
from instruments.core.subject import Subject
from instruments.embedding.ablation import MARGIN_PAIRS
from instruments.embedding.power_maps import USE_PAIRS, USE_TRANSLATES
from instruments.embedding.quotients import MAX_QUOTIENTS, SAMPLE_SEED
from instruments.embedding.sufficiency import SEARCH_PAIRS
from instruments.explain.evidence.neurons import MOST_ACTIVATIONS
from instruments.explain.extraction.logits import MOST_COLUMNS
from instruments.published.product_fits import MAX_NUMBERS

if TYPE_CHECKING:
    from model.settings import Settings

NUMBER_SECONDS = 1e-9  # for one plain step over one number of a table
EDIT_OVERHEAD = 1.25  # making the edits and scoring their answers, as a factor on the forward passes
NEURON_STEPS = {"neuron_purity": 150, "coset_concentration": 800, "neuron_circuits": 600, "accounts": 10}

# Seconds that an instrument takes however small the network is. The sieve's are spent on its search.
SETTING_UP = {"sieve": 0.12, "program_interventions": 0.03, "quotient_coordinates": 0.02, "published_ablation": 0.02}
USUAL_SETTING_UP = 2e-3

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
    is_narrow = size.heads and size.folds and worth_compacting(size.width, channels, size.order)
    return size.width if is_narrow else channels


def _runs(job: Job) -> dict[str, tuple[float, float]]:
    """By instrument: how many pairs it runs, and how many of those it runs with one embedding."""
    n, pairs = job.size.order, job.edit_pairs
    control_pairs = max(pairs, DRAWS * RUN_PAIRS)
    power_pairs = 0 if job.is_abelian else 2 * USE_TRANSLATES * min(USE_PAIRS, n * n)
    # A control's draws each take a new embedding for every rank, and a group has about this many ranks.
    quotient_embeddings = 2 * (job.quotients + DRAWS * min(job.quotients, math.log2(n)))
    quotient_pairs = 2 * job.quotients * (pairs + control_pairs)
    return {
        "accuracy": (2 * n * n, n * n),  # it fills the tables that the others read, which is as much again
        "block_ablation": (job.blocks * (2 * pairs + MARGIN_PAIRS), pairs),
        "retention": (job.blocks * pairs + control_pairs, pairs / 2),
        "minimal_set": (USUAL_SEARCHES * SEARCH_PAIRS, SEARCH_PAIRS),
        "quotient_coordinates": (quotient_pairs, max(1, quotient_pairs / (quotient_embeddings or 1))),
        "power_maps": (power_pairs, USE_PAIRS),
        "published_ablation": (job.blocks * control_pairs, job.blocks * control_pairs / (DRAWS * math.log2(n))),
        "stage_neurons": (min(n * n, MOST_ACTIVATIONS / max(1, job.size.neurons)), n * n),
    }


def _reads(job: Job) -> dict[str, tuple[float, float]]:
    """By instrument: how many channels it reads on all pairs, and the steps that each number takes."""
    n, neurons = job.size.order, job.size.layers * job.size.neurons
    pre, logits = _compact_channels(job.size, neurons), _compact_channels(job.size, n)
    transform = 2 * n / OPERATIONS_PER_SECOND / NUMBER_SECONDS  # the steps that a product with the basis is worth
    is_fitted = not job.is_abelian and n * n * neurons <= MAX_NUMBERS
    return {
        "occupancy": (pre, 4 + 2 * transform),
        "product_share": (pre + neurons + logits, 5 if job.is_abelian else 5 + transform),
        "readout": (n, 4 if job.is_abelian else 14),
        "key_losses": (n, 10 + 2 * transform),
        "sieve": (n, 70),
        "neuron_purity": (pre, 2),
        "top_block_share": (pre, 1 + transform),
        "published_readout": (n, 4),
        "product_fits": (pre + neurons if is_fitted else 0, 30 + 12 * transform),
    }


def _work(job: Job, name: str) -> Work:
    size, n = job.size, job.size.order
    pairs, pairs_each = _runs(job).get(name, (0, 1))
    channels, steps = _reads(job).get(name, (0, 1))
    neuron_numbers = 2 * n * size.layers * size.neurons  # in the neurons' functions of one operand
    other = SETTING_UP.get(name, USUAL_SETTING_UP) + NEURON_STEPS.get(name, 0) * neuron_numbers * NUMBER_SECONDS
    return Work(pairs, EDIT_OVERHEAD * size.pair_seconds(pairs_each), channels * n * n, steps * NUMBER_SECONDS, other)


def _count_quotients(group: VerifiedGroup) -> int:
    kernels, _ = group.normal_subgroups(MAX_QUOTIENTS, SAMPLE_SEED)
    return len(kernels)


def plan(subject: Subject, tools: Iterable[Instrument]) -> dict[str, Work]:
    """By name, the work that each instrument is expected to do on a subject."""
    group = subject.group
    job = Job(
        subject.passes.size, len(group.blocks), _count_quotients(group), group.is_abelian, len(subject.edit_pairs)
    )
    declined = Work(0, 0, 0, 0, USUAL_SETTING_UP)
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
    sieved = 2 * min(order, MOST_COLUMNS) ** 3  # the logits' coordinates in the blocks, and a copy while they are made
    # While a snapshot is read, the final weights' tables are still held. Each number takes four bytes.
    return WORKING_BYTES + 4 * (stored + sieved + max(stored, fitted))
