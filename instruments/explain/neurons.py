"""What each neuron of a one-layer network reads and writes. One pass over the table gives all of it."""

from dataclasses import dataclass

import numpy as np

from instruments.core.instrument import Undefined, shared
from instruments.core.spectra import Floats
from instruments.core.subject import Subject
from instruments.explain.extraction import extracted
from instruments.explain.logits import whole_rows
from instruments.explain.program import Scorer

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
    from model.protocol import neuron_patcher

    return neuron_patcher(subject.network) is not None


@shared
def read_neurons(subject: Subject) -> Neurons:
    """A neuron's *bend* is what its activation has beyond the best straight line in its pre-activation."""
    import torch

    program, n, width = extracted.on(subject).program, subject.group.order, subject.widths["pre"]
    if not is_one_layer(subject):
        raise Undefined(NOT_ONE_LAYER)
    main = Scorer.of([term for stage in program.stages for term in stage.main_terms], n)
    main = Scorer(*(functions - functions.mean(0) for functions in (main.left, main.right, main.votes)))
    left, right = np.zeros((2, n, width))
    sums, squares, crossed = np.zeros((2, width)), np.zeros((2, width)), np.zeros(width)  # of pre and of post
    along_terms, in_logits = np.zeros((2, main.votes.shape[1], width)), np.zeros(main.votes.shape[1])
    for pairs in whole_rows(n):
        with torch.inference_mode():
            run = subject.network.run(torch.from_numpy(pairs))
        pre, post, products = run.pre.numpy(), run.post.numpy(), main.products(pairs).astype(np.float32)
        left[pairs[::n] // n] = pre.reshape(-1, n, width).mean(1)
        right += pre.reshape(-1, n, width).sum(0) / n
        crossed += np.einsum("pk,pk->k", pre, post)
        for site, values in enumerate((pre, post)):
            sums[site] += values.sum(0)
            squares[site] += np.einsum("pk,pk->k", values, values)
            along_terms[site] += products.T @ values
        in_logits += (products * (run.logits.numpy() @ main.votes.astype(np.float32))).sum(0)

    variances = (squares / n**2 - (sums / n**2) ** 2).clip(0)
    slopes = (crossed / n**2 - sums.prod(0) / n**4) / np.where(variances[0] > 0, variances[0], np.inf)
    writes = _writes(subject)
    from_bends = ((along_terms[1] - slopes * along_terms[0]) * (main.votes.T @ writes)).sum(1)
    place_of_term = np.repeat(np.arange(len(program.stages)), [len(stage.main_terms) for stage in program.stages])
    formed = np.array([np.bincount(place_of_term, x, len(program.stages)) for x in (in_logits, from_bends)])

    energy = variances[1] * (writes**2).sum(0)
    return Neurons(left - left.mean(0), right - right.mean(0), writes, energy / (energy.sum() or 1), formed)


def _writes(subject: Subject) -> Floats:
    """[element, neuron], found by raising each neuron in turn on one pair. Any model that can be patched allows it."""
    import torch

    from model.protocol import neuron_patcher

    patch, width = neuron_patcher(subject.network), subject.widths["post"]
    assert patch is not None
    with torch.inference_mode():
        pairs = torch.full((width + 1,), subject.group.identity * (subject.group.order + 1))
        logits = patch(subject.network.run(pairs).post + torch.eye(width + 1, width), pairs).double().numpy()
    writes = (logits[:-1] - logits[-1]).T
    return writes - writes.mean(0)
