"""The published choice of a quotient, which is scored on the pairs that chose it."""

from instruments.core.instrument import Undefined, instrument
from instruments.core.readings import Readings
from instruments.core.subject import Subject
from instruments.embedding.quotients import BOTH, SIMPLE, chosen_measures, quotient_tests


@instrument(
    *chosen_measures("published.quotient_", ", published", "the best quotient (chosen and scored on the same pairs)"),
    reading="published",
    needs=("embedding",),
)
def published_quotient(subject: Subject) -> Readings:
    """Which quotient has the largest sufficiency excess?"""
    tests = quotient_tests.on(subject)
    if not len(tests.kernels):
        raise Undefined(SIMPLE)
    best = int(tests.scores["sufficiency_excess"][BOTH].argmax())
    return Readings().record("published.quotient_", **tests.scores_of(best, BOTH))
