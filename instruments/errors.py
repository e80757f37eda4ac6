"""Where a model's mistakes lie. One that knows only the coset of the answer errs within a subgroup."""

from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from algebra.verified import InputError, VerifiedGroup, WorkLimit
from instruments.core.spectra import Floats, Mask

COVERAGE = 0.95  # "nearly all": a few stray answers would otherwise generate the whole group
STRAY_SHARE = 0.25  # of the wrong answers. By chance, some small subgroup holds a few scattered errors
# Scattered errors make the search branch without end. After this many joins, going through all subgroups is quicker.
MOST_JOINS = 16

Side = Literal["left", "right"]


class ErrorSubgroup(NamedTuple):
    """A subgroup H such that nearly every answer lies in the right answer's coset.

    That coset is truth·H if `side` is "left", and H·truth if it is "right". For a normal H they are one.
    """

    members: Mask  # [element]
    side: Side
    normal: bool
    coverage: float  # the share of the answers that lie in that coset

    @property
    def order(self) -> int:
        return int(self.members.sum())

    def __repr__(self) -> str:
        kind = "normal" if self.normal else f"{self.side} cosets"
        return f"ErrorSubgroup(order {self.order}, {kind}, holds {self.coverage:.1%})"


def error_subgroup(
    group: VerifiedGroup, truth: ArrayLike, predicted: ArrayLike, coverage: float = COVERAGE
) -> ErrorSubgroup:
    """The least subgroup, normal or not, that holds the errors of at least `coverage` of the answers.

    `truth` and `predicted` are arrays of elements, of one shape. The error of an answer p is truth⁻¹p, or on the
    other side p·truth⁻¹, and both are tried. A right answer has the identity as its error, so a model that is
    nearly always right gets the trivial subgroup. Any other subgroup must also hold three quarters of the wrong
    answers.

    >>> from algebra import load_group
    >>> group = load_group("C6")
    >>> error_subgroup(group, group.elements, group.table[group.elements, group.element_orders == 2])
    ErrorSubgroup(order 2, normal, holds 100.0%)
    """
    truth, predicted = np.asarray(truth), np.asarray(predicted)
    if truth.shape != predicted.shape or not truth.size:
        raise InputError(f"there must be one answer for each truth, not shapes {predicted.shape} and {truth.shape}")
    for elements in (truth, predicted):
        if elements.dtype.kind not in "iu" or elements.min() < 0 or elements.max() >= group.order:
            raise InputError(f"answers and truths must be whole numbers from 0 to {group.order - 1}")
    if not 0 < coverage <= 1:
        raise InputError(f"coverage must be above 0 and at most 1, not {coverage}")
    errors: dict[Side, np.ndarray] = {
        "left": group.table[group.inverse[truth], predicted],
        "right": group.table[predicted, group.inverse[truth]],
    }
    wrong, spare = np.count_nonzero(truth != predicted), truth.size - coverage * truth.size
    if wrong > spare:
        spare = min(spare, STRAY_SHARE * wrong)
    found = []
    for side, error in errors.items():
        counts = np.bincount(error.ravel(), minlength=group.order).astype(float)
        members = _least_holding(group, counts, spare)
        normal = bool(members[group.conjugation[group.generators][:, members]].all())
        found.append(ErrorSubgroup(members, side, normal, float(counts[members].sum() / truth.size)))
    return min(found, key=lambda subgroup: (subgroup.order, -subgroup.coverage))


def _least_holding(group: VerifiedGroup, counts: Floats, spare: float) -> Mask:
    """The least subgroup that leaves out at most `spare` of the counts, if possible without listing the subgroups.

    If a subgroup leaves out too much, take the heaviest elements outside it until they weigh more than `spare`.
    Any answer that contains the subgroup contains one of those, so it is enough to join each in turn.
    """
    heaviest_first = np.argsort(-counts, kind="stable")
    fewest = 1 + int((counts.sum() - counts[heaviest_first].cumsum() > spare).sum())
    least_possible = next(order for order in range(fewest, group.order + 1) if group.order % order == 0)

    best = np.ones(group.order, dtype=bool)
    waiting, seen = [group.mask([group.identity])], set()
    joins = 0
    while waiting and best.sum() > least_possible:
        members = waiting.pop()
        if members.sum() >= best.sum() or members.tobytes() in seen:
            continue
        seen.add(members.tobytes())
        outside = heaviest_first[~members[heaviest_first]]
        if counts[outside].sum() <= spare:
            best = members
        elif 2 * members.sum() < best.sum():  # a larger subgroup has at least twice the order
            needed = 1 + int((counts[outside].cumsum() <= spare).sum())
            joins += needed
            if joins > MOST_JOINS and (listed := _all_subgroups(group)):
                return _least_listed(listed, counts, spare, least_possible)
            inside = np.flatnonzero(members)
            waiting += [group.generated(np.append(inside, element)) for element in outside[:needed][::-1]]
    return best


@lru_cache(maxsize=4)
def _all_subgroups(group: VerifiedGroup) -> dict[int, Mask]:
    """[subgroup, element] for each order, from the least; or nothing where there are too many to list."""
    try:
        classes = group.subgroups
    except WorkLimit:
        return {}
    conjugates = map(group.conjugates, classes.members[classes.sizes > 1])
    every = np.vstack([classes.members[classes.sizes == 1], *conjugates])
    orders = np.count_nonzero(every, axis=1)
    return {int(order): every[orders == order] for order in np.unique(orders)}


def _least_listed(listed: dict[int, Mask], counts: Floats, spare: float, least_possible: int) -> Mask:
    """The same answer from the list. The whole group comes last in it, and holds everything."""
    for order, subgroups in listed.items():
        if order >= least_possible:
            held = subgroups @ counts
            if counts.sum() - held.max() <= spare:
                break
    return subgroups[held.argmax()]
