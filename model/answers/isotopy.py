"""Finding the group behind a square of answers, some of which are wrong.

A square is an *isotope* of a group if it is the group's table after relabelling its rows, its columns and its
answers, each in its own way. Since (ak)(k⁻¹b) = ab, each element k then gives a *symmetry*: a permutation of the
rows and one of the columns that together leave every answer in place. The symmetries are a copy of the group.

A symmetry has 2n unknowns and n² cells that vote on them, so wrong answers are outvoted. At most log2(n)
symmetries generate the rest, and the whole search takes about n² log n steps.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

Integers = NDArray[np.integer]

# Two groups' tables can agree on 7/9 of the pairs, as those of C9 and C3 x C3 do. Answers that are right on less than
# 8/9 can therefore lie as near to one as to the other. This is that share, rounded up.
ACCURATE = 0.9

_SEARCHES = 3  # fresh starts, while the best table found is not accurate
_FAILURES = 8  # symmetries that may fail to fit the others before a search is given up
_ROUNDS = 8  # of voting on one symmetry; two suffice unless the errors are many
_HOPELESS = 0.15  # a symmetry keeps (1 - error rate)² of the answers, so below this over 60% would be wrong


@dataclass(frozen=True, eq=False)
class Isotope:
    """A group's table, and the token for each element on each axis: (left[g], right[h]) has the answer for gh."""

    table: Integers
    left: Integers
    right: Integers
    answers: Integers

    def agreement(self, predicted: Integers) -> float:
        """The share of pairs on which `predicted` [left token, right token] has the product's token."""
        return float((predicted[np.ix_(self.left, self.right)] == self.answers[self.table]).mean())

    def renumbered(self, new_number: Integers) -> Isotope:
        """The same answers, with element g renamed to new_number[g]."""
        old = np.argsort(new_number)
        return Isotope(new_number[self.table[np.ix_(old, old)]], self.left[old], self.right[old], self.answers[old])


def nearest_group_square(square: Integers) -> Integers | None:
    """The isotope of a group that differs from `square` in few cells, or None if none is found.

    The square is n x n, and its entries run from 0 to n, where n stands for an answer that is no element.
    """
    rng = np.random.default_rng(0)
    best, best_agreement = None, 0.0
    for _ in range(_SEARCHES):
        symmetries = _all_symmetries(square, rng)
        if symmetries is None:
            continue
        corrected = _corrected(square, symmetries)
        agreement = (corrected == square).mean()
        if agreement > best_agreement:
            best, best_agreement = corrected, agreement
        if best_agreement >= ACCURATE:
            break
    return best


def _all_symmetries(square: Integers, rng: np.random.Generator) -> Integers | None:
    """[symmetry, line]: the image of each line. Lines 0 to n - 1 are the rows, and the next n the columns."""
    n = len(square)
    column_holding, row_holding = _places(square), _places(square.T)
    generators: list[Integers] = []
    symmetries: Integers = np.arange(2 * n)[None]
    failures = 0
    while len(symmetries) < n:
        source = int(rng.integers(n))
        reached = symmetries[:, n + source] - n
        target = rng.choice(np.setdiff1d(np.arange(n), reached))
        # If the source column goes to the target, each row goes to where its answer stands in the target.
        guess = row_holding[target, square[:, source]]
        symmetry = _voted_symmetry(square, guess, column_holding, row_holding)
        larger = None if symmetry is None else _generated([*generators, symmetry], n)
        if symmetry is not None and larger is not None and len(larger) > len(symmetries):
            generators.append(symmetry)
            symmetries = larger
        elif (failures := failures + 1) > _FAILURES:
            return None
    return symmetries


def _places(lines: Integers) -> Integers:
    """[line, answer]: a place in that line where the answer stands. Each axis and entry has n for none."""
    n = len(lines)
    places = np.full((n + 1, n + 1), n)
    places[np.arange(n)[:, None], lines] = np.arange(n)
    places[:, n] = n
    return places


def _voted_symmetry(
    square: Integers, rows: Integers, column_holding: Integers, row_holding: Integers
) -> Integers | None:
    """From a guess at where the rows go, let the cells vote on the columns and the rows in turn."""
    n = len(square)
    for _ in range(_ROUNDS):
        columns = _elected(np.arange(n), column_holding[rows[:, None], square], must_move=True)
        if (square[np.ix_(rows % n, columns)] == square).mean() < _HOPELESS:
            return None
        earlier, rows = rows, _elected(np.arange(n)[:, None], row_holding[columns, square], must_move=True)
        if np.array_equal(rows, earlier):
            break
    return np.concatenate([rows, n + columns])


def _elected(voters: Integers, choices: Integers, must_move: bool = False) -> Integers:
    """The permutation that gets the most votes, where each cell votes to send its voter to its choice."""
    n = len(choices)
    votes = np.bincount((voters * (n + 1) + choices).ravel(), minlength=n * (n + 1)).reshape(n, n + 1)
    if must_move:  # no symmetry fixes a line, which settles where a token goes whose answers are all wrong
        np.fill_diagonal(votes, -choices.size)
    return linear_sum_assignment(votes[:, :n], maximize=True)[1]


def _generated(generators: list[Integers], n: int) -> Integers | None:
    """All products of some symmetries, or None if any but the identity fixes a line, as no true one does."""
    identity: Integers = np.arange(2 * n)
    by_first_row, products = {0: identity}, [identity]
    for product in products:
        for generator in generators:
            further = generator[product]
            known = by_first_row.setdefault(int(further[0]), further)
            if known is further:
                products.append(further)
            elif not np.array_equal(known, further):
                return None
    symmetries = np.array(products)
    return None if (symmetries[1:] == identity).any() else symmetries


def _corrected(square: Integers, symmetries: Integers) -> Integers:
    """The cells that the symmetries exchange share one answer: give each such set the one that it votes for."""
    n = len(square)
    rows, columns = symmetries[:, :1], symmetries[:, n:] - n  # [symmetry, set]: the images of the first row's cells
    corrected = np.empty_like(square)
    corrected[rows, columns] = _elected(np.arange(n), square[rows, columns])
    return corrected


def plainest_isotope(square: Integers, left: Integers, right: Integers, answers: Integers) -> Isotope:
    """Name the group of an exact isotope so that as many tokens as possible keep their numbers.

    `left`, `right` and `answers` are the tokens that the square's rows, columns and entries stand for. Any line may
    serve as the identity's. A group's own table comes back as it is, and that of a - b with only b relabelled.
    """
    in_order = np.arange(len(square))
    keeps_left = (in_order == square.T).all(1)  # [t]: whether at = a for every a
    keeps_right = (square == in_order).all(1)
    commutes = (square == square.T).all(1)
    identity = int(np.argmax(2 * keeps_left + 2 * keeps_right + commutes))
    # With the elements numbered as the answers are, g stands in the row whose answer with the identity is g.
    rows, columns = np.argsort(square[:, identity]), np.argsort(square[identity])
    isotope = Isotope(square[np.ix_(rows, columns)], left[rows], right[columns], answers)
    return isotope if keeps_right[identity] else isotope.renumbered(rows)
