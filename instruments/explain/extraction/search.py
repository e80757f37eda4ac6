"""From a spectrum to integer terms. Every choice here is made by the network's logits and its own answers."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from instruments.core.instrument import Undefined, shared
from instruments.core.spectra import ENERGY_FLOOR
from instruments.core.subject import Subject
from instruments.explain.extraction.decomposition import Factors, least_terms
from instruments.explain.extraction.logits import Logits, Spectrum, read_spectrum
from instruments.explain.extraction.polishing import polished
from instruments.explain.extraction.pruning import pruned
from instruments.explain.extraction.rounding import rounded
from instruments.explain.extraction.side_terms import RealTerm, side_terms
from instruments.explain.extraction.simplifying import simplified
from instruments.explain.extraction.stages import into_stages
from instruments.explain.extraction.whole_products import whole_product
from instruments.explain.program import Program, Scorer, Term, chunks, credit

NO_LATE_STAGE = "no stage uses a block of degree above 1"


class Extraction(NamedTuple):
    logits: Logits
    spectrum: Spectrum
    program: Program


class Detail(NamedTuple):
    """How closely a program follows the logits. The fractions are shares of energy."""

    key_core: float  # a core is key if it holds this much of what the strongest core holds
    core_error: float  # what a key core's terms may leave of it
    side_gain: float  # what a side term must hold of the logits
    rounding_error: float  # what rounding may lose of a function


DETAILS = (
    Detail(key_core=0.03, core_error=0.03, side_gain=0.004, rounding_error=0.003),
    Detail(key_core=0.01, core_error=0.015, side_gain=0.002, rounding_error=0.0005),
    Detail(key_core=0.002, core_error=0.004, side_gain=0.0004, rounding_error=0.0001),
    Detail(key_core=0.0003, core_error=0.001, side_gain=0.00005, rounding_error=0.00003),
    Detail(key_core=0.00003, core_error=0.0002, side_gain=0.000005, rounding_error=0.00001),
)
# A weak core is key too if it makes a new cut and holds this much of the logits, or this part of all that tells the
# remaining candidates apart. So is one that makes the same cut, with this part of its energy.
CUTTING_CORE, CUTTING_PART, COMPANION = 0.002, 0.1, 0.1
TINY_LEAD, FLOAT_LEAD = (
    0.1,
    1e-4,
)  # of the logits' size; trained networks have 0.3 or more, and no fit reaches the second
SAFETY = 20  # a tiny lead is kept this many times the error of a rounded function
CORE_TERMS = 600  # the most that one core may take
UNFINISHED_CORE_TERMS = 40  # in a network with many slips, whose cores are mostly what it has memorised
# A longer program is taken only if it halves the pairs on which it differs from the network, and leaves nearly none.
PROGRESS, NEARLY_NONE = 0.5, 0.001
NEAR = 0.1  # where fewer pairs than this differ, the terms are polished before more are added
POLISHED_ERROR = 0.0002  # what rounding may then lose of a function
LONG = 400  # a program with more terms explains nothing, and is not made longer still


@shared
def extracted(subject: Subject) -> Extraction:
    """The one extraction that all the instruments of a program read."""
    logits = Logits(subject)
    spectrum = read_spectrum(logits)
    return Extraction(logits, spectrum, pruned(subject, into_stages(subject.group, extract_terms(spectrum))))


def found_program(subject: Subject) -> Program:
    """The program, for an instrument that has nothing to measure without one."""
    program = extracted.on(subject).program
    if not program.blocks:
        raise Undefined("no program was found")
    return program


def extract_terms(spectrum: Spectrum) -> list[Term]:
    """The shortest program, of a few levels of detail, that gives the network's answers or comes nearest to it."""
    best: list[Term] = []
    least_missed = np.inf
    for terms, missed in _attempts(spectrum):
        if not best or missed <= min(PROGRESS * least_missed, NEARLY_NONE):
            best, least_missed = terms, missed
        if least_missed == 0:
            break
    return best


def _attempts(spectrum: Spectrum) -> Iterator[tuple[list[Term], float]]:
    """Ever closer programs, each with the share of the network's answers that it misses."""
    for detail in _details(spectrum):
        real_terms = _real_terms(spectrum, detail)
        terms = rounded(spectrum, real_terms, detail.rounding_error)
        yield terms, (missed := _missed(spectrum, terms))
        if not spectrum.is_nearly_latin:
            return
        if terms and missed < NEAR and spectrum.usual_lead:
            terms = rounded(spectrum, polished(spectrum, real_terms), min(POLISHED_ERROR, detail.rounding_error))
            yield terms, _missed(spectrum, terms)
        if len(terms) > LONG:
            return


def _details(spectrum: Spectrum) -> list[Detail]:
    """Where the leads are tiny beside the logits, as with few frequencies of a long cycle, every fit must be finer."""
    lead_over_size = spectrum.usual_lead * spectrum.group.order**1.5  # over the root mean square logit
    if not (spectrum.is_nearly_latin and FLOAT_LEAD < lead_over_size < TINY_LEAD):
        return list(DETAILS)
    error = (lead_over_size / SAFETY) ** 2
    return [
        detail._replace(core_error=min(detail.core_error, 10 * error), rounding_error=min(detail.rounding_error, error))
        for detail in DETAILS
    ]


def _missed(spectrum: Spectrum, terms: list[Term]) -> float:
    """An answer that the network is unsure of counts for little, and one that it ties on for nothing."""
    n = spectrum.group.order
    scorer = Scorer.of(terms, n)
    given = np.concatenate([credit(scorer.scores(run), spectrum.answers[run]) for run in chunks(np.arange(n * n), n)])
    return float(((given < 1) * spectrum.confidence**2).mean())


def _key_blocks(spectrum: Spectrum, detail: Detail) -> list[int]:
    """The blocks whose cores are strong, or are needed for a cut, from the strongest down."""
    group, shares = spectrum.group, {block: spectrum.share([block]) for block in spectrum.blocks}
    strong = max(detail.key_core * max(shares.values(), default=0), detail.side_gain / 4)
    key, uncut = [], np.ones(group.order, dtype=bool)
    earlier, cutting_share = uncut, np.inf  # what the last cut started from, and the share of the core that made it
    for block in sorted(shares, key=shares.__getitem__, reverse=True):
        kernel, share = group.blocks[block].kernel, shares[block]
        if not kernel[uncut].all():
            needed = min(CUTTING_CORE, CUTTING_PART * spectrum.undecided(uncut))
            if share >= max(min(strong, needed), ENERGY_FLOOR):
                key.append(block)
                earlier, uncut, cutting_share = uncut, uncut & kernel, share
        elif share >= strong or (share >= COMPANION * cutting_share and not kernel[earlier].all()):
            key.append(block)
    return key


def _real_terms(spectrum: Spectrum, detail: Detail) -> list[RealTerm]:
    residual, terms = spectrum.coordinates.copy(), []
    for block in _key_blocks(spectrum, detail):
        span, factors = spectrum.span(block), _decomposed(spectrum, block, detail.core_error)
        residual[span, span, span] = 0  # what the main terms leave of a core is not for side terms to take up
        coordinates = np.zeros((factors[0].shape[1], 3, len(spectrum.columns)))
        coordinates[:, :, span] = np.transpose(factors, (2, 0, 1))
        largest_first = np.argsort(-np.linalg.norm(coordinates, axis=2).prod(1), kind="stable")
        terms += [RealTerm(term, ((block,), (block,), (block,))) for term in coordinates[largest_first]]
    return terms and terms + side_terms(residual, spectrum.block_of_column, detail.side_gain)


def _decomposed(spectrum: Spectrum, index: int, error: float) -> Factors:
    core, block = spectrum.core(index), spectrum.group.blocks[index]
    if core.size == 1:
        return [np.ones((1, 1)), np.ones((1, 1)), core[0]]
    if known := whole_product(core, block, error):
        return known
    most = CORE_TERMS if spectrum.is_nearly_latin else UNFINISHED_CORE_TERMS
    return simplified(core, least_terms(core, block.basis, spectrum.group.identity, error, most), block.basis)
