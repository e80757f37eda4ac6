"""program.json, in the model's own tokens, and the few lines of NumPy that run it."""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from algebra.verified import InputError, VerifiedGroup
from instruments.core.spectra import Integers
from instruments.explain.program import Program

PROGRAM_FILE, RUNNER_FILE = "program.json", "run_program.py"

RUNNER = '''"""Multiply with the program in program.json, which irrepscope extracted from a network."""

import json
from pathlib import Path

import numpy as np

program = json.loads(Path(__file__).with_name("program.json").read_text())
table, terms = program["table"], program["terms"]
answers = sorted({k for row in table for k in row if k is not None})


def multiply(i, j):
    """The answer token with the highest score, for the tokens i and j."""
    scores = np.zeros(answers[-1] + 1, dtype=np.int64)
    for term in terms:
        scores += term["weight"] * term["a"][i] * term["b"][j] * np.array(term["c"])
    return answers[scores[answers].argmax()]


if __name__ == "__main__":
    right = [multiply(i, j) == k for i, row in enumerate(table) for j, k in enumerate(row) if k is not None]
    print(f"Right on {sum(right)} of {len(right)} pairs.")
'''


class Tokens(NamedTuple):
    """[element]: the model's token for it, as the left operand, as the right, and as the answer."""

    left: np.ndarray
    right: np.ndarray
    answers: np.ndarray


def program_record(group: VerifiedGroup, program: Program, tokens: Tokens) -> dict[str, Any]:
    """What program.json holds. A token that stands for no element has null in the table, and 0 in the terms."""

    def by_token(values: Integers, token_of: Integers, spare: Any) -> list[Any]:
        listed = np.full(token_of.max() + 1, spare, dtype=object)
        listed[token_of] = values.tolist()
        return listed.tolist()

    table = np.full((tokens.left.max() + 1, tokens.right.max() + 1), None)
    table[np.ix_(tokens.left, tokens.right)] = tokens.answers[group.table]
    terms = [
        {"weight": term.weight}
        | {key: by_token(values, of, 0) for key, values, of in zip("abc", term.functions, tokens, strict=True)}
        for term in program.terms
    ]
    stages, first = [], 0
    for stage in program.stages:
        cosets = by_token(group.cosets(stage.after), tokens.answers, None)
        places = list(range(first, first + len(stage.terms)))
        stages.append({"terms": places, "candidates": stage.candidates, "cosets": cosets})
        first += len(stage.terms)
    return {"stages": stages, "terms": terms, "table": table.tolist()}


def require_free(folder: Path) -> None:
    """Refuse to write over a file of one of our two names, unless an earlier `save` wrote it."""
    for name, start in ((PROGRAM_FILE, '{"stages": ['), (RUNNER_FILE, RUNNER.splitlines()[0])):
        if (folder / name).exists():
            with (folder / name).open("rb") as file:
                if file.read(len(start)) != start.encode():
                    raise InputError(
                        f"{folder / name} was not written by explain, and would be lost: choose another folder"
                    )


def save_program(folder: str | os.PathLike[str], record: dict[str, Any]) -> Path:
    """Write both files, and return the path of program.json."""
    folder = Path(folder)
    require_free(folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / PROGRAM_FILE).write_text(json.dumps(record) + "\n", encoding="utf-8")
    (folder / RUNNER_FILE).write_text(RUNNER, encoding="utf-8")
    return folder / PROGRAM_FILE
