"""A program: a sum of integer terms u(a) v(b) w(c) that scores each candidate answer c, and its stages."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from instruments.core.spectra import Floats, Integers, Mask
from instruments.explain.words.phrases import count
from model.settings import require_whole_number

CHUNK_SCORES = 2**20  # scores computed at once, which stays near the processor's cache

Blocks = tuple[int, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Term:
    """weight · u(a) · v(b) · w(c): one multiplication of a function of a by a function of b.

    A *main* term has all three functions in one block. Any other is a *side* term.
    """

    weight: int
    functions: Integers  # [axis, element]: u, v and w
    blocks: tuple[Blocks, Blocks, Blocks]  # those that each function lay in before it was rounded

    @property
    def main_block(self) -> int | None:
        of_a, of_b, of_c = self.blocks
        return of_c[0] if of_a == of_b == of_c and len(of_c) == 1 else None

    def __repr__(self) -> str:
        return "Term(weight {}, blocks {} x {} -> {})".format(self.weight, *map(list, self.blocks))


@dataclass(frozen=True, eq=False, repr=False)
class Stage:
    """One cut of the sieve: of the candidates in ab·before, keep those in ab·after. Both subgroups are normal.

    Its terms are those whose w is constant on the cosets of `after`, and not on those of `before`.
    """

    blocks: Blocks  # of its main terms, even if those were left out as no part of the network
    terms: tuple[Term, ...]
    before: Mask
    after: Mask

    @property
    def candidates(self) -> int:
        """How many are left after it."""
        return int(self.after.sum())

    @property
    def main_terms(self) -> tuple[Term, ...]:
        return tuple(term for term in self.terms if term.main_block is not None)

    def __repr__(self) -> str:
        cut = f"{self.before.sum()} -> {self.candidates} candidates"
        return f"Stage({cut}, blocks {list(self.blocks)}, {count(len(self.terms), 'term')})"


@dataclass(frozen=True, eq=False, repr=False)
class Program:
    """The answer to (a, b) is the c with the highest sum of terms. Elements are in the group's numbering.

    The last stage always ends at one candidate. If the network lacks that cut, the stage has no blocks.
    """

    stages: tuple[Stage, ...]

    @property
    def order(self) -> int:
        return len(self.stages[0].before)

    @property
    def terms(self) -> tuple[Term, ...]:
        return tuple(term for stage in self.stages for term in stage.terms)

    @property
    def blocks(self) -> list[int]:
        """Those of its main terms."""
        return [block for stage in self.stages if stage.terms for block in stage.blocks]

    def scores(self, a: int, b: int) -> Integers:
        """[c]: the integer score of each candidate for one pair."""
        a, b = (require_whole_number("an element", x, 0, self.order - 1) for x in (a, b))
        return Scorer.of(self.terms, self.order).scores(np.array([a * self.order + b]))[0].astype(np.int64)

    def __call__(self, a: int, b: int) -> int:
        return int(self.scores(a, b).argmax())

    def __repr__(self) -> str:
        chain = " -> ".join(map(str, [self.order, *(stage.candidates for stage in self.stages)]))
        return f"Program({count(len(self.terms), 'term')}, candidates {chain})"

    def to_record(self) -> dict[str, Any]:
        """Plain data for a seed's readings. It has no Cayley table."""
        return {
            "order": self.order,
            "stages": [
                {
                    "blocks": list(stage.blocks),
                    "subgroup": np.flatnonzero(stage.after).tolist(),
                    "terms": [
                        {"weight": term.weight, "blocks": [list(blocks) for blocks in term.blocks]}
                        | dict(zip("abc", term.functions.tolist(), strict=True))
                        for term in stage.terms
                    ],
                }
                for stage in self.stages
            ],
        }

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Program:
        stages, before = [], np.ones(record["order"], dtype=bool)
        for stage in record["stages"]:
            terms = tuple(
                Term(term["weight"], np.array([term[axis] for axis in "abc"]), _three(term["blocks"]))
                for term in stage["terms"]
            )
            after = np.isin(np.arange(record["order"]), stage["subgroup"])
            stages.append(Stage(tuple(stage["blocks"]), terms, before, after))
            before = after
        return cls(tuple(stages))


def _three(blocks: Iterable[Iterable[int]]) -> tuple[Blocks, Blocks, Blocks]:
    of_a, of_b, of_c = map(tuple, blocks)
    return of_a, of_b, of_c


@dataclass(frozen=True, eq=False)
class Scorer:
    """Terms laid out for matrix products. Each array is [element, term], and the weights are folded into `left`.

    Sums of integers are exact in float64 below 2⁵³, and `rounding` keeps every score far below that.
    """

    left: Floats
    right: Floats
    votes: Floats

    @classmethod
    def of(cls, terms: Sequence[Term], order: int) -> Scorer:
        functions = np.array([term.functions for term in terms], dtype=float).reshape(len(terms), 3, order)
        left, right, votes = np.ascontiguousarray(functions.transpose(1, 2, 0))
        return cls(left * [term.weight for term in terms], right, votes)

    def products(self, pairs: Integers) -> Floats:
        """[pair, term]: weight · u(a) · v(b), for pairs at positions a * n + b."""
        a, b = np.divmod(pairs, len(self.left))
        return self.left[a] * self.right[b]

    def scores(self, pairs: Integers) -> Floats:
        """[pair, candidate]"""
        return self.products(pairs) @ self.votes.T


def chunks(pairs: Integers, order: int) -> Iterator[Integers]:
    """Runs of pairs that are short enough to score at once."""
    step = CHUNK_SCORES // order
    return (pairs[start : start + step] for start in range(0, len(pairs), step))


def credit(scores: Floats, answers: Integers) -> Floats:
    """[pair]: 1 if the answer alone has the top score, 1/k if it is one of k that tie for it, and otherwise 0."""
    at_top = scores == scores.max(1, keepdims=True)
    return at_top[np.arange(len(answers)), answers] / np.count_nonzero(at_top, axis=1)


def lead(scores: np.ndarray) -> Floats:
    """[pair]: the best score less the next."""
    best, rest = (np.arange(len(scores)), scores.argmax(1)), scores.copy()
    rest[best] = -np.inf
    return scores[best] - rest.max(1)
