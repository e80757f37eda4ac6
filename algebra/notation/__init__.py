"""Groups as people write them. Text is parsed, never evaluated."""

from algebra.verified import VerifiedGroup, catalogue_group


def load_group(text: str) -> VerifiedGroup:
    return catalogue_group(*map(int, text.split(",")))
