"""Write docs/measures.md from the instruments' declarations: python -m tools.write_measures"""

from collections.abc import Iterator
from pathlib import Path

from instruments.battery import declarations
from instruments.core.instrument import MOMENTS, Declaration
from instruments.core.measures import Measure

PAGE = Path(__file__).parents[1] / "docs/measures.md"

INTRODUCTION = """\
# Measures

This page lists every number and table column that the instruments give. [Instruments](instruments.md) defines the
terms, and says how each reading is made. The command `python -m tools.write_measures` writes the page from the
declarations in the code, so change those and not this.

- The *null* is what a measure would read if there were nothing to find. It is a number, or another measure. "Above" or
  "below" says on which side of the null a finding lies.
- A *headline* measure is shown in short summaries.
- A *contrasted* measure is compared between the cells of a study, under the question that is named.
- In a name, `{p}` stands for each prime that divides the group's order, as in `power_2_used_excess`.
- An instrument's *version* rises whenever its values change. A study never pools readings of two versions.
"""

_MOMENTS = {
    "analysed": "the analysed weights",
    "snapshots": "every snapshot",
    "memorised": "the first snapshot that fits the training set",
}
_NEEDS = {"logits": "logits", "embedding": "an embedding", "neurons": "neurons", "patching": "a way to patch neurons"}


def _listed(items: list[str]) -> str:
    return " and ".join(items) if len(items) < 3 else f"{', '.join(items[:-1])} and {items[-1]}"


def _line(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _null(measure: Measure) -> str:
    if measure.null is None:
        return ""
    null = f"`{measure.null}`" if isinstance(measure.null, str) else f"{measure.null:g}"
    return {"higher": "Above ", "lower": "Below ", None: ""}[measure.better] + null


def _meaning(measure: Measure, owner: Declaration) -> str:
    notes = [f"**{measure.label}.**", measure.meaning]
    if further_needs := [_NEEDS[need] for need in measure.needs if need not in owner.needs]:
        notes.append(f"It needs {_listed(further_needs)}.")
    if measure.headline:
        notes.append("It is a headline.")
    if measure.question:
        notes.append(f'It is contrasted as "{measure.question}".')
    return " ".join(notes)


def _section(owner: Declaration) -> Iterator[str]:
    question = " ".join((owner.__doc__ or "").split("\n\n")[0].split())
    needs = _listed([words for need, words in _NEEDS.items() if need in owner.needs])
    moments = _listed([_MOMENTS[moment] for moment in MOMENTS if moment in owner.moments])
    when = f"A study takes it on {moments}." if moments else "A study takes it once a cell's seeds have been read."
    yield from (f"### `{owner.name}`", "", question, "")
    yield from (f"This is version {owner.version}, in `{owner.__module__}`. It needs {needs}. {when}", "")
    yield from (_line("Measure", "Meaning", "Null"), "|---|---|---|")
    for measure in owner.measures:
        yield _line(f"`{measure.name}`", _meaning(measure, owner), _null(measure))
    for table, columns in owner.columns.items():
        yield from ("", _line(f"Column of `{table}`", "Meaning"), "|---|---|")
        for name, meaning in columns.items():
            yield _line(f"`{name}`", meaning)
    yield ""


def measures_page() -> str:
    lines = [INTRODUCTION]
    for reading in ("calibrated", "published"):
        lines += [f"## The {reading} reading", ""]
        for owner in declarations():
            if owner.reading == reading:
                lines += _section(owner)
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(measures_page(), encoding="utf-8")
