"""What each neuron of a one-layer network reads and writes."""

from dataclasses import dataclass

import numpy as np

from instruments.core.instrument import Undefined, shared
from instruments.core.spectra import Floats
from instruments.core.subject import Singles, Subject
from instruments.core.sums import operand_means
from instruments.explain.extraction import found_program
from instruments.explain.program import Scorer
from model.architectures import Network

MOST_ACTIVATIONS = 2**28  # a network with more is read on a sample of the pairs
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
    if not is_one_layer(subject):
        raise Undefined(NOT_ONE_LAYER)
    program, width = found_program(subject), subject.widths["pre"]
    main = Scorer.of([term for stage in program.stages for term in stage.main_terms], subject.group.order)
    main = Scorer(*(functions - functions.mean(0) for functions in (main.left, main.right, main.votes)))
    pairs = np.sort(subject.rng("neuron pairs").permutation(subject.all_pairs)[: MOST_ACTIVATIONS // width])

    means, squares, crossed = np.zeros((2, width)), np.zeros((2, width)), np.zeros(width)  # of pre and of post
    along_terms, in_logits = np.zeros((2, main.votes.shape[1], width)), np.zeros(main.votes.shape[1])
    for piece, run in subject.passes.activations(pairs):
        pre, post, products = run.pre.numpy(), run.post.numpy(), main.products(piece).astype(np.float32)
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
    reads = operand_means(subject)
    reads -= reads.mean(0)
    return Neurons(reads[:, 0], reads[:, 1], writes, energy / (energy.sum() or 1), formed)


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
