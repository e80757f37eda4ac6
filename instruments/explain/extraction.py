"""From a spectrum to integer terms. Every choice here is made by the network's logits and its own answers."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from instruments.core.instrument import Undefined, shared
from instruments.core.subject import Subject
from instruments.explain.decomposition import Factors, least_terms
from instruments.explain.logits import Logits, Spectrum, read_spectrum
from instruments.explain.polishing import polished
from instruments.explain.program import Program, Scorer, Term, chunks, credit
from instruments.explain.rounding import rounded
from instruments.explain.side_terms import RealTerm, side_terms
from instruments.explain.simplifying import simplified
from instruments.explain.stages import into_stages

NO_LATE_STAGE = "no stage uses a block of degree above 1"


class Extraction(NamedTuple):
    logits: Logits
    spectrum: Spectrum
    program: Program


class Detail(NamedTuple):
    """How closely a program follows the logits. Each number is a share of energy."""

    key_core: float  # a core is key if it holds this much of what the strongest core holds
    core_error: float  # what a key core's terms may leave of it
    side_gain: float  # what a side term must hold of the logits
    rounding_error: float  # what rounding may lose of a function


DETAILS = (Detail(0.03, 0.03, 0.004, 0.003), Detail(0.01, 0.015, 0.002, 0.0005), Detail(0.002, 0.004, 0.0004, 0.0001))
CUTTING_CORE = 0.002  # a core with this much of the logits is key too, if it makes a cut that no stronger one makes
# A longer program is taken only if it halves the pairs on which it differs from the network, and leaves nearly none.
PROGRESS, NEARLY_NONE = 0.5, 0.001
NEAR = 0.01  # where fewer pairs than this differ, the terms are polished before more are added
POLISHED_ERROR = 0.0002  # what rounding may then lose of a function
FAR = 0.1  # where more pairs than this differ after a second try, more detail will not mend them


@shared
def extracted(subject: Subject) -> Extraction:
    """The one extraction that all the instruments of a program read."""
    logits = Logits(subject)
    spectrum = read_spectrum(logits)
    return Extraction(logits, spectrum, into_stages(subject.group, extract_terms(spectrum)))


def found_program(subject: Subject) -> Program:
    """The program, for an instrument that has nothing to measure without one."""
    program = extracted.on(subject).program
    if not program.terms:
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
    for level, detail in enumerate(DETAILS):
        real_terms = _real_terms(spectrum, detail)
        terms = rounded(spectrum, real_terms, detail.rounding_error)
        yield terms, (missed := _missed(spectrum, terms))
        if missed > FAR and level > 0:
            return
        if terms and missed < NEAR and spectrum.usual_lead:
            terms = rounded(spectrum, polished(spectrum, real_terms), POLISHED_ERROR)
            yield terms, _missed(spectrum, terms)


def _missed(spectrum: Spectrum, terms: list[Term]) -> float:
    """An answer that the network is unsure of counts for little, and one that it ties on for nothing."""
    n = spectrum.group.order
    scorer = Scorer.of(terms, n)
    given = np.concatenate([credit(scorer.scores(run), spectrum.answers[run]) for run in chunks(np.arange(n * n), n)])
    return float(((given < 1) * spectrum.confidence**2).mean())


def _key_blocks(spectrum: Spectrum, detail: Detail) -> list[int]:
    shares = {block: spectrum.share([block]) for block in spectrum.blocks}
    strong = max(detail.key_core * max(shares.values(), default=0), detail.side_gain / 4)
    key, uncut = [], np.ones(spectrum.group.order, dtype=bool)
    for block in sorted(shares, key=shares.__getitem__, reverse=True):
        kernel = spectrum.group.blocks[block].kernel
        if shares[block] >= strong or (shares[block] >= CUTTING_CORE and (uncut & ~kernel).any()):
            key.append(block)
            uncut &= kernel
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


def _decomposed(spectrum: Spectrum, block: int, error: float) -> Factors:
    core, basis = spectrum.core(block), spectrum.group.blocks[block].basis
    if core.size == 1:
        return [np.ones((1, 1)), np.ones((1, 1)), core[0]]
    return simplified(core, least_terms(core, basis, spectrum.group.identity, error).factors, basis)
