"""What each neuron reads and writes, and the stage that it belongs to. One pass over the table gives all of it."""

from dataclasses import dataclass

import numpy as np

from instruments.core.instrument import Undefined, shared
from instruments.core.spectra import Floats, Integers, block_energies
from instruments.core.subject import Subject
from instruments.explain.extraction import extracted
from instruments.explain.logits import whole_rows
from instruments.explain.program import Program, Scorer

LIVE = 0.01  # of what the mean neuron adds to the logits; weight decay leaves the others as noise
NO_STAGE = -1


@dataclass(frozen=True, eq=False)
class Neurons:
    """The last axis of each array is the neuron, but for `formed`."""

    left: Floats  # [element]: its centred mean pre-activation, given a
    right: Floats  # [element]: the same, given b
    writes: Floats  # [element]: what a unit of its activation adds to the centred logits
    energy: Floats  # the variance that it adds to the logits, as a share of all neurons'
    stage: Integers  # the place of the stage whose blocks it writes most to, or NO_STAGE if it is not live
    purity: Floats  # the share of what it writes that lies in that stage's blocks
    formed: Floats  # [source, stage]: the logits' overlap with the stage's main terms; in all, and from the bend alone

    def of_stage(self, place: int) -> Integers:
        return np.flatnonzero(self.stage == place)


@shared
def read_neurons(subject: Subject) -> Neurons:
    """A neuron's *bend* is what its activation has beyond the best straight line in its pre-activation."""
    import torch

    program, n, width = extracted.on(subject).program, subject.group.order, subject.widths["pre"]
    if not program.terms:
        raise Undefined("no program was found")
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
    if not energy.any():
        raise Undefined("no neuron adds anything to the logits")
    shares = _shares_by_stage(subject, program, writes)
    stage = np.where(energy > LIVE * energy.mean(), shares.argmax(0), NO_STAGE)
    return Neurons(
        left - left.mean(0), right - right.mean(0), writes, energy / energy.sum(), stage, shares.max(0), formed
    )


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


def _shares_by_stage(subject: Subject, program: Program, writes: Floats) -> Floats:
    """[stage, neuron]. Every block belongs to the first stage after which it cannot tell the candidates apart."""
    group = subject.group
    energies = block_energies(group, writes)
    shares = np.zeros((len(program.stages), writes.shape[1]))
    for block in group.blocks[1:]:
        place = next(place for place, stage in enumerate(program.stages) if block.kernel[stage.after].all())
        shares[place] += energies[block.index]
    return shares / np.where(shares.any(0), shares.sum(0), 1)
