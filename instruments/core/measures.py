"""The declaration of a measure: one number that an instrument gives, and how to read it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

Reading = Literal["calibrated", "published"]

PUBLISHED = "published."  # begins the name of every measure and column that follows the reference study
PRIME = "{p}"  # in a name, this stands for each prime that divides the group's order

# What a model may be able to give, and the reason for declining a measure where it cannot.
NEEDS = {
    "logits": "the model gives no logits",
    "embedding": "the model exposes no embedding",
    "neurons": "the model exposes no neurons",
    "patching": "the model's neurons cannot be patched",
}


@dataclass(frozen=True, repr=False)
class Measure:
    """A number that can be read from a network.

    name: its key in `Readings.values`. A name with `{p}` in it is a pattern, which gives a measure for each prime.
    label: a few words, for a table or an axis.
    meaning: one sentence.
    null: what it would read if there were nothing to find. This is a number, another measure's name, or None.
    better: whether a "higher" or a "lower" value beats the null. It is None where neither does.
    question: a label, if the measure is contrasted between cells. The two readings of a question share it.
    headline: whether a short summary should show it.
    needs: what it asks of a model, among the keys of `NEEDS`. Its instrument's needs are added to these.
    reading, instrument, version: filled in by the instrument that declares it.

    >>> Measure("accuracy", "Accuracy", "The share of pairs that are answered rightly.").label
    'Accuracy'
    """

    name: str
    label: str
    meaning: str
    null: str | float | None = None
    better: Literal["higher", "lower"] | None = None
    question: str | None = None
    headline: bool = False
    needs: tuple[str, ...] = ()
    reading: Reading = "calibrated"
    instrument: str = ""
    version: int = 1

    def __repr__(self) -> str:
        return f"<Measure {self.name}: {self.meaning}>"

    def for_primes(self, primes: Iterable[int]) -> list[Measure]:
        """The measures that a pattern stands for. Any other measure stands for itself."""
        if PRIME not in self.name:
            return [self]
        return [self._for_prime(str(prime)) for prime in primes]

    def matching(self, name: str) -> Measure | None:
        """The measure of that name, if it is this one or comes from this pattern."""
        if PRIME not in self.name:
            return self if name == self.name else None
        found = re.fullmatch(re.escape(self.name).replace(re.escape(PRIME), r"([1-9]\d*)"), name)
        return self._for_prime(found[1]) if found else None

    def _for_prime(self, prime: str) -> Measure:
        return replace(
            self,
            name=self.name.replace(PRIME, prime),
            label=self.label.replace(PRIME, prime),
            meaning=self.meaning.replace(PRIME, prime),
            null=self.null.replace(PRIME, prime) if isinstance(self.null, str) else self.null,
        )
