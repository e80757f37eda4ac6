"""What each neuron of a one-layer network reads and writes."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np

from instruments.core.instrument import Undefined, shared
from instruments.core.spectra import Floats, Mask
from instruments.core.subject import Singles, Subject
from instruments.explain.extraction.search import found_program
from instruments.explain.program import Scorer
from model.architectures import Network

MOST_ACTIVATIONS = 2**26  # a network with more is read on a sample of the table's rows and columns
FEWEST_LINES = 8
NOT_ONE_LAYER = "this needs one layer of neurons that write straight to the logits"


@dataclass(frozen=True, eq=False)
class Neurons:
    """The last axis of each array is the neuron, but for `formed`."""

    left: Floats  # [element]: its centred mean pre-activation, given a
    right: Floats  # [element]: the same, given b
    writes: Floats  # [element]: what a unit of its activation adds to the centred logits
    energy: Floats  # the variance that it adds to the logits, as a share of all neurons'
    formed: Floats  # [source, stage]: the logits' overlap with the stage's main terms; in all, and from the bend alone


def is_one_layer(subject: Subject) -> bool:
    """A model from outside that can be patched has named the neurons of its last layer."""
    return subject.passes.readout is not None or not isinstance(subject.network, Network)


@shared
def read_neurons(subject: Subject) -> Neurons:
    """A neuron's *bend* is what its activation has beyond the best straight line in its pre-activation."""
    import torch

    if not is_one_layer(subject):
        raise Undefined(NOT_ONE_LAYER)
    program, width = found_program(subject), subject.widths["pre"]
    main = Scorer.of([term for stage in program.stages for term in stage.main_terms], subject.group.order)
    main = Scorer(*(functions - functions.mean(0) for functions in (main.left, main.right, main.votes)))
    n, chosen = subject.group.order, _chosen_lines(subject)
    pairs = np.flatnonzero(chosen[:, None] | chosen)
    reads = torch.zeros(2, n, width)  # sums of the pre-activations, by a and by b, over the chosen other operands

    means, squares, crossed = np.zeros((2, width)), np.zeros((2, width)), np.zeros(width)  # of pre and of post
    along_terms, in_logits = np.zeros((2, main.votes.shape[1], width)), np.zeros(main.votes.shape[1])
    for piece, run in subject.passes.activations(pairs):
        pre, post, products = run.pre.numpy(), run.post.numpy(), main.products(piece).astype(np.float32)
        for sums, (own, other) in zip(reads, permutations(np.divmod(piece, n)), strict=True):
            sums.index_add_(0, torch.from_numpy(own[chosen[other]]), torch.from_numpy(pre[chosen[other]]))
        crossed += np.einsum("pk,pk->k", pre, post) / len(pairs)
        for site, values in enumerate((pre, post)):
            means[site] += values.sum(0) / len(pairs)
            squares[site] += np.einsum("pk,pk->k", values, values) / len(pairs)
            along_terms[site] += products.T @ values
        in_logits += (products * (run.logits.numpy() @ main.votes.astype(np.float32))).sum(0)

    variances = (squares - means**2).clip(0)
    slopes = (crossed - means.prod(0)) / np.where(variances[0] > 0, variances[0], np.inf)
    writes = _writes(subject)
    from_bends = ((along_terms[1] - slopes * along_terms[0]) * (main.votes.T @ writes)).sum(1)
    place_of_term = np.repeat(np.arange(len(program.stages)), [len(stage.main_terms) for stage in program.stages])
    formed = np.array([np.bincount(place_of_term, x, len(program.stages)) for x in (in_logits, from_bends)], float)

    energy = variances[1] * (writes**2).sum(0)
    left, right = (reads - reads.mean(1, keepdim=True)).double().numpy() / chosen.sum()
    return Neurons(left, right, writes, energy / (energy.sum() or 1), formed)


def _chosen_lines(subject: Subject) -> Mask:
    """[element]: those whose rows and columns of the table are read. They are all, unless that is too much."""
    n, width = subject.group.order, subject.widths["pre"]
    lines = n if n * n * width <= MOST_ACTIVATIONS else max(FEWEST_LINES, MOST_ACTIVATIONS // (2 * n * width))
    return subject.rng("neuron lines").permutation(n) < lines


def _writes(subject: Subject) -> Floats:
    """[element, neuron], centred."""
    readout = _probed_readout(subject) if subject.passes.readout is None else subject.passes.readout
    return (readout - readout.mean(1, keepdims=True)).T.astype(float)


def _probed_readout(subject: Subject) -> Singles:
    """[neuron, output], found by raising each neuron in turn on one pair."""
    import torch

    from model.protocol import neuron_patcher

    patch, width = neuron_patcher(subject.network), subject.widths["post"]
    assert patch is not None
    with torch.inference_mode():
        pairs = torch.zeros(width + 1, dtype=torch.int64)
        logits = patch(subject.network.run(pairs).post + torch.eye(width + 1, width), pairs).numpy()
    return logits[:-1] - logits[-1]
