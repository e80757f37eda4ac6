"""Proving a program from its file alone, in whole numbers.

The score of the answer k for the tokens (i, j) is the sum, over the terms, of weight · a[i] · b[j] · c[k]. Three things
are established: the table is a group's, up to the naming of its rows, columns and answers; for every pair, the
table's answer alone has the top score; and every stage makes the cut that it claims. No code that extracts programs
is used, and none that builds groups.
"""

from typing import Any, NamedTuple

import numpy as np

from algebra.arrays import Integers
from verify.checker.claims import FalseClaim, require
from verify.checker.program_file import StatedProgram, is_whole, read_program


class Proof(NamedTuple):
    """What was established."""

    order: int
    terms: int
    candidates: list[int]  # left after each stage


class _Stage(NamedTuple):
    terms: list[int]
    coset_of: Integers  # [answer]: equal numbers for the answers that the stage does not tell apart


def check_program(stated: dict[str, Any]) -> Proof:
    """Raise `FalseClaim` at the first claim that fails, or `WorkLimit` if the program is too large to check."""
    program = read_program(stated)
    product = _group_on_answers(program)
    _check_answers(program)
    stages = _read_stages(stated.get("stages", []), program)
    earlier = np.zeros(len(product), dtype=int)
    for number, stage in enumerate(stages):
        claim = f"stages[{number}]"
        _check_cosets(claim, product, earlier, stage.coset_of, stated["stages"][number].get("candidates"))
        _check_cut(claim, program, earlier, stage)
        earlier = stage.coset_of
    if stages:
        require(len(set(earlier)) == len(product), "stages", "the last one leaves more than one candidate")
    candidates = [len(product) // len(set(stage.coset_of)) for stage in stages]
    return Proof(len(product), len(program.votes), candidates)


def _group_on_answers(program: StatedProgram) -> Integers:
    """[x, y]: the table's answer in the row that starts with x and the column that starts with y.

    A Latin square is a group's table with its rows, columns and answers renamed, if and only if this product is
    associative (Albert's theorem).
    """
    table, n = program.table, len(program.table)
    for lines, pair in ((table, program.pair), (table.T, lambda column, row: program.pair(row, column))):
        for number, line in enumerate(lines):
            if len(set(line.tolist())) < n:
                first, second = np.flatnonzero(line == np.bincount(line).argmax())[:2]
                raise FalseClaim("table", f"{pair(number, first)} and {pair(number, second)} have one answer")
    if len(program.answer_tokens) > n:
        row, column = np.argwhere(table == np.bincount(table.ravel()).argmin())[0]
        raise FalseClaim("table", f"it has more answers than rows, such as that of {program.pair(row, column)}")

    row_of, column_of = np.argsort(table[:, 0]), np.argsort(table[0])
    product = table[np.ix_(row_of, column_of)]
    # The y with (xy)z = x(yz) for all x and z are closed under the product, so it is enough to test generators.
    passed = np.arange(n) == table[0, 0]
    while not passed.all():
        y = int(passed.argmin())
        if len(wrong := np.argwhere(product[product[:, y]] != product[:, product[y]])):
            x, z = wrong[0]
            pairs = (
                program.pair(row_of[product[x, y]], column_of[z]),
                program.pair(row_of[x], column_of[product[y, z]]),
            )
            raise FalseClaim("table", "it is no group's: in a group, {} and {} would have one answer".format(*pairs))
        passed[y] = True
        while not passed[closure := product[np.ix_(passed, passed)]].all():
            passed[closure] = True
    return product


def _scores(program: StatedProgram, row: int, terms: list[int] | slice) -> np.ndarray:
    """[column, answer]"""
    return np.einsum("tb,tc->bc", program.left[terms, row, None] * program.right[terms], program.votes[terms])


def _check_answers(program: StatedProgram) -> None:
    columns = np.arange(len(program.table))
    for row, answers in enumerate(program.table):
        scores = _scores(program, row, slice(None))
        rivals = scores >= scores[columns, answers, None]
        rivals[columns, answers] = False
        if rivals.any():
            column, rival = np.argwhere(rivals)[0]
            wanted, given = program.answer_tokens[answers[column]], program.answer_tokens[rival]
            verb = "ties with" if scores[column, rival] == scores[column, answers[column]] else "scores lower than"
            raise FalseClaim(program.pair(row, column), f"the table's answer, {wanted}, {verb} {given}")


def _read_stages(stated: Any, program: StatedProgram) -> list[_Stage]:
    require(isinstance(stated, list) and all(isinstance(x, dict) for x in stated), "stages", "it must list records")
    stages = []
    for number, stage in enumerate(stated):
        terms, cosets, tokens = stage.get("terms"), stage.get("cosets"), program.answer_tokens
        require(
            isinstance(terms, list) and all(map(is_whole, terms)),
            f"stages[{number}].terms",
            "it must list whole numbers",
        )
        labelled = isinstance(cosets, list) and len(cosets) > tokens[-1] and all(is_whole(cosets[k]) for k in tokens)
        require(labelled, f"stages[{number}].cosets", "it must give a whole number for each answer")
        places: dict[int, int] = {}
        stages.append(_Stage(terms, np.array([places.setdefault(cosets[k], len(places)) for k in tokens])))
    listed = sorted(term for stage in stages for term in stage.terms)
    require(not stages or listed == list(range(len(program.votes))), "stages", "they must list each term once")
    return stages


def _check_cosets(claim: str, product: Integers, earlier: Integers, coset_of: Integers, candidates: Any) -> None:
    """A partition is into the cosets of a normal subgroup just when the product of two parts is always one part."""
    leader = np.unique(coset_of, return_index=True)[1][coset_of]
    respected = (coset_of[product] == coset_of[product[np.ix_(leader, leader)]]).all()
    require(respected, f"{claim}.cosets", "they are not the cosets of a normal subgroup")
    finer = (earlier == earlier[leader]).all() and len(set(coset_of)) > len(set(earlier))
    require(finer, f"{claim}.cosets", "they do not divide those of the stage before")
    size = len(product) // len(set(coset_of))
    require(is_whole(candidates) and candidates == size, f"{claim}.candidates", f"each coset has {size}")


def _check_cut(claim: str, program: StatedProgram, earlier: Integers, stage: _Stage) -> None:
    """Of the candidates that the earlier stages leave, the stage's own terms put the answer's whole coset first."""
    members = np.argsort(earlier, kind="stable").reshape(len(set(earlier)), -1)  # [earlier coset, member]
    columns = np.arange(len(earlier))
    for row, answers in enumerate(program.table):
        scores, survivors = _scores(program, row, stage.terms), members[earlier[answers]]
        right, others = scores[columns, answers, None], np.take_along_axis(scores, survivors, axis=1)
        kept = stage.coset_of[survivors] == stage.coset_of[answers, None]
        for column, place in np.argwhere(np.where(kept, others != right, others >= right))[:1]:
            token = program.answer_tokens[survivors[column, place]]
            fault = f"scores {token} apart from its own coset" if kept[column, place] else f"does not rule out {token}"
            raise FalseClaim(claim, f"for {program.pair(row, column)}, it {fault}")
