"""What `explain` returns. It is made of the group and the readings alone, so a stored seed needs no weights for it."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from algebra.verified import InputError, VerifiedGroup
from instruments.core.readings import Readings, Row
from instruments.explain.evidence.training import when_learnt
from instruments.explain.export import Tokens, program_record, save_program
from instruments.explain.program import Program, Stage
from instruments.explain.words.algorithm import account, in_words, summary
from instruments.explain.words.functions import describe, frequency


class Explanation:
    """A network's program, its proof, and the evidence that the network runs it. Printing it gives all that in words.

    Get one from `explain`, or for a stored seed from `Explanation(seed.group, seed.readings, seed.history)`.

    program: the `Program`, in the group's numbering. `program(a, b)` runs it.
    readings: every measure and table behind the text.
    """

    def __init__(
        self,
        group: VerifiedGroup,
        readings: Readings,
        history: Mapping[int, Readings] | None = None,
        tokens: Tokens | None = None,
        notes: Sequence[str] = (),
    ) -> None:
        if readings.program is None:
            raise InputError("these readings hold no program: measure the network again, with its weights")
        if readings.program["order"] != group.order:
            raise InputError(f"the program is for order {readings.program['order']}, and the group has {group.order}")
        self.group, self.readings, self.history, self.notes = group, readings, dict(history or {}), tuple(notes)
        self.program = Program.from_record(readings.program)
        self._tokens = tokens or Tokens(group.elements, group.elements, group.elements)

    def __repr__(self) -> str:
        return in_words(self)

    @property
    def r2(self) -> float:
        """The share of the centred logits' energy that the integer program explains."""
        return self.readings.values["program_r2"]

    @property
    def agreement(self) -> float:
        """The share of all pairs on which the program gives the network's answer."""
        return self.readings.values["program_agreement"]

    @property
    def proved(self) -> bool:
        """Whether the program multiplies correctly on every pair. This alone says nothing of the network."""
        return bool(self.readings.values["program_proved"])

    @property
    def faithful(self) -> bool:
        """Whether the network has every stage of the program, and follows its scores and answers closely."""
        return bool(self.readings.values["program_faithful"])

    @property
    def account(self) -> str:
        """Which describes it best: "sieve", "loose sieve", "characters", "fourier", "one stage" or "none"."""
        return account(self)

    @property
    def summary(self) -> str:
        """The finding, in one sentence."""
        return summary(self)

    @cached_property
    def all_stages(self) -> list[Row]:
        """A record for each stage of the program, with `present` false for those that the network lacks.

        It has the columns of the `stages` table; `irreps`, `frequencies` and `subgroup` in words; and, if there are
        snapshots, the epochs `learnt_after` and `learnt_by`.
        """
        records = [
            cells | self._names(stage) for cells, stage in zip(self.readings.stages, self.program.stages, strict=True)
        ]
        for number, after, by in when_learnt(self.history):
            records[number - 1] |= {"learnt_after": after, "learnt_by": by}
        return records

    @property
    def stages(self) -> list[Row]:
        """The records of the stages that the network has."""
        return [cells for cells in self.all_stages if cells["present"]]

    @property
    def missing(self) -> list[Row]:
        """The records of the others."""
        return [cells for cells in self.all_stages if not cells["present"]]

    @cached_property
    def terms(self) -> list[Row]:
        """A record for each term: its stage and weight, and for a, b and c the function's kind, irreps and subgroup."""
        records = []
        for number, stage in enumerate(self.program.stages, start=1):
            for term in stage.terms:
                cells: Row = {"stage": number, "weight": term.weight, "main": term.main_block is not None}
                for axis, values, blocks in zip("abc", term.functions, term.blocks, strict=True):
                    kind, subgroup = describe(self.group, values, blocks)
                    irreps = [self.group.blocks[block].name for block in blocks]
                    cells |= {axis: kind, f"{axis}_irreps": irreps, f"{axis}_constant_on_cosets_of": subgroup}
                records.append(cells)
        return records

    @property
    def circuits(self) -> list[Row]:
        """The `circuits` table, with its subgroups named."""
        return [
            cells | {key: self.named(cells[key]) for key in ("reads_a", "reads_b", "writes")}
            for cells in self.readings.circuits
        ]

    def named(self, generators: Sequence[int]) -> str:
        """The name of the subgroup that some elements generate."""
        return self.group.subgroup_name(self.group.generated(list(generators)))

    def to_json(self) -> dict[str, Any]:
        """Plain data: what `study explain --json` prints."""
        return {
            "id": list(self.group.id) if self.group.id else None,
            "group": self.group.label,
            "summary": self.summary,
            "account": self.account,
            "r2": self.r2,
            "agreement": self.agreement,
            "terms": len(self.program.terms),
            "proved": self.proved,
            "faithful": self.faithful,
            "stages": self.stages,
            "missing": self.missing,
            "functions": self.terms,
            "circuits": self.circuits,
            "measures": self.readings.values,
            "undefined": self.readings.undefined,
            "notes": list(self.notes),
        }

    def program_json(self) -> dict[str, Any]:
        """What `save` writes to program.json, in the model's own tokens."""
        return program_record(self.group, self.program, self._tokens)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write program.json for `verify check`, and run_program.py, which runs it in NumPy. Returns the first."""
        return save_program(folder, self.program_json())

    def _names(self, stage: Stage) -> Row:
        blocks = [self.group.blocks[block] for block in stage.blocks]
        return {
            "irreps": [block.name for block in blocks],
            "frequencies": [k for block in blocks if (k := frequency(self.group, block)) is not None],
            "subgroup": self.group.subgroup_name(stage.after),
        }
