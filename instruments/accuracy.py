"""Does the network multiply at all?"""

from instruments.core.instrument import instrument
from instruments.core.measures import Measure
from instruments.core.readings import Readings
from instruments.core.subject import Subject


@instrument(
    Measure("accuracy", "Accuracy", "The share of the scored pairs on which the top logit is that of the product."),
    Measure(
        "scored_pairs",
        "Scored pairs",
        "How many pairs the network is scored on: the clean test set, or all pairs if no split was given.",
    ),
)
def accuracy(subject: Subject) -> Readings:
    """How often is the network right?"""
    return Readings().record(accuracy=subject.right.mean(), scored_pairs=len(subject.scored))
