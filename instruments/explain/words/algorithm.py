"""The algorithm in words: the verdict, and then each stage."""

import textwrap
from collections import Counter
from typing import TYPE_CHECKING

from algebra.verified import INDICATOR_NAMES, VerifiedGroup
from instruments.core.readings import Row
from instruments.explain.evidence.fidelity import FINISHED
from instruments.explain.program import Stage, Term
from instruments.explain.words.evidence import circuit_sentences, evidence_sentences, training_sentences
from instruments.explain.words.functions import frequency, kind_of
from instruments.explain.words.phrases import Letters, count, letters, listed, numbered, percent

if TYPE_CHECKING:
    from instruments.explain.explanation import Explanation

WIDTH = 100
WHOLE = 0.9  # a stage whose character share is this high gives its whole share of the answer
BEGUN = 0.2  # of the way from chance to perfection
MOSTLY = 0.5  # of the neurons' energy
LISTED_BLOCKS = 4
LISTED_FREQUENCIES = 12

_PLURALS = {
    "matrix entry": "matrix entries",
    "sum of matrix entries": "sums of matrix entries",
    "mixture of irreps": "mixtures of irreps",
}


def account(found: "Explanation") -> str:
    late = [cells for cells in found.stages if cells.get("degree", 0) > 1]
    if not found.faithful:
        return "none"
    if not late:
        return "fourier"
    if all(cells["character_share"] >= WHOLE for cells in late):
        return "characters"
    if len(found.stages) == 1:
        return "one stage"
    return "sieve" if found.readings.values["program_survivor_share"] >= WHOLE else "loose sieve"


def summary(found: "Explanation") -> str:
    if not found.faithful:
        return f"No faithful program: {_what_is_lacking(found)}."
    group, terms = found.group, count(len(found.program.terms), "term")
    chain = " → ".join(map(str, [group.order, *(cells["candidates"] for cells in found.stages)]))
    stages = f"{count(len(found.stages), 'stage')} ({chain} candidates)"
    irreps = [name for cells in found.stages for name in cells["irreps"]]
    frequencies = sorted(k for cells in found.stages for k in cells["frequencies"])
    waves = _frequencies(frequencies) if frequencies else count(len(irreps), "linear character")
    does = {
        "sieve": f"runs a sieve of {stages}",
        "loose sieve": f"runs a loose sieve of {stages}",
        "characters": f"multiplies whole matrices in {count(len(irreps), 'irrep')} and reads out their characters",
        "fourier": f"runs the Fourier algorithm, on {waves}",
        "one stage": f"finds the product in one stage, with {count(len(irreps), 'irrep')}",
    }[found.account]
    proof = (
        "proved right" if found.proved else f"right on {percent(found.readings.values['program_accuracy'])} of pairs"
    )
    return f"The network {does}: a program of {terms}, {proof}, with R² {found.r2:.2f}."


def _what_is_lacking(found: "Explanation") -> str:
    pairs = _scored(bool(found.readings.values["stages_held_out"]))
    weakest = min(found.all_stages, key=lambda cells: cells["network_accuracy"])
    if not found.missing and weakest["network_accuracy"] < FINISHED:
        made = f"{percent(weakest['network_accuracy'])} of the {pairs}"
        return f"stage {weakest['stage']} is unfinished, and the network makes its cut on only {made}"
    if not found.missing:
        agreement = percent(found.agreement)
        return f"the best one found has R² {found.r2:.2f}, and gives the network's answer on {agreement} of the pairs"
    first, last = found.missing[0], found.missing[-1]
    has, lacks = ([cells["stage"] for cells in part] for part in (found.stages, found.missing))
    lacks_words = numbered("stage", lacks)
    if lacks[-1] - lacks[0] == len(lacks) - 1:
        lacks_words += f" ({first['candidates_before']} → {last['candidates']} candidates)"
    if all(cells["learnt"] for cells in found.missing):
        return f"the network makes every cut, but no short sum of terms was found for {lacks_words}"
    if has:
        return f"the network has {numbered('stage', has)}, and lacks {lacks_words}"
    made = f"{percent(first['network_accuracy'])} of the {pairs}, where chance is {percent(first['chance'])}"
    does = "is right" if first["candidates"] == 1 else f"makes the first cut, to {first['candidates']} candidates,"
    return f"the network has learnt no stage of a sieve, and {does} on {made}"


def _scored(held_out: bool) -> str:
    return "held-out pairs" if held_out else "pairs"


def in_words(found: "Explanation") -> str:
    """The whole text."""
    paragraphs = ["\n".join(map(_wrapped, [f"{found.group.label}. {found.summary}", *found.notes]))]
    if not found.program.terms:
        return paragraphs[0]
    names, held_out = letters(found.group), bool(found.readings.values["stages_held_out"])
    paragraphs.append(_wrapped(_introduction(found, names)))
    lines = []
    for stage, cells in zip(found.program.stages, found.all_stages, strict=True):
        lines += _stage_lines(found.group, stage, cells, names, held_out)
    paragraphs.append("\n".join(lines))
    sections = {
        "Account": _account_sentences(found, names),
        "Proof": _proof_sentences(found),
        "Evidence": evidence_sentences(found),
        "Circuits": circuit_sentences(found),
        "Training": training_sentences(found),
    }
    paragraphs += [_wrapped(" ".join([f"{title}.", *said])) for title, said in sections.items() if said]
    return "\n\n".join(paragraphs)


def _wrapped(text: str, indent: int = 0, hanging: int = 0) -> str:
    wrapper = textwrap.TextWrapper(WIDTH, " " * indent, " " * hanging, break_long_words=False, break_on_hyphens=False)
    return wrapper.fill(text)


def _introduction(found: "Explanation", names: Letters) -> str:
    a, b, c = names
    text = f"Each term scores a candidate {c} for the product {a}{b} as u({a})·v({b})·w({c}), and the highest sum wins."
    if len(found.program.stages) > 1:
        text += f" Each stage narrows the candidates to the coset {a}{b}·N of a smaller normal subgroup N."
    return text


def _stage_lines(group: VerifiedGroup, stage: Stage, cells: Row, names: Letters, held_out: bool) -> list[str]:
    heading = f"Stage {cells['stage']}: {cells['candidates_before']} → {cells['candidates']} candidates"
    heading += f", N = {cells['subgroup']}." if stage.candidates > 1 else "."
    if not cells["present"]:
        heading += " " + _missing(stage, cells, held_out)
    if not stage.terms:
        return [_wrapped(heading, hanging=4)]
    lines = []
    if len(stage.blocks) > LISTED_BLOCKS:
        many = f"{len(stage.blocks)} irreps of degree {listed(sorted({group.blocks[j].degree for j in stage.blocks}))}"
        waves = f", at {_frequencies(sorted(cells['frequencies']))}" if cells["frequencies"] else ""
        lines.append(f"{many}{waves}: {_terms(group, stage.main_terms, names)}.")
    else:
        for block in stage.blocks:
            own = tuple(term for term in stage.terms if term.main_block == block)
            lines.append(f"{_irrep(group, block)}: {_terms(group, own, names)}.")
    if side := [term for term in stage.terms if term.main_block is None]:
        alone = sum(term.blocks[:2] == ((0,), (0,)) for term in side)
        kinds = {f"in {names.c} alone": alone, "joining different irreps": len(side) - alone}
        lines.append("Side terms: " + listed([f"{number} {kind}" for kind, number in kinds.items() if number]) + ".")
    return [_wrapped(heading, hanging=4), *(_wrapped(line, indent=4, hanging=6) for line in lines)]


def _missing(stage: Stage, cells: Row, held_out: bool) -> str:
    text = f"Missing: the network makes this cut on {percent(cells['network_accuracy'])} of the {_scored(held_out)}"
    text += f" (chance is {percent(cells['chance'])})"
    if stage.terms:
        return f"{text}, and these terms on {percent(cells['program_accuracy'])} of all."
    if not stage.blocks or cells["network_accuracy"] < BEGUN + (1 - BEGUN) * cells["chance"]:
        return f"{text}, and no irrep serves it."
    irreps = count(len(stage.blocks), "irrep")
    if len(stage.blocks) <= LISTED_BLOCKS:
        irreps = f"{irreps.split()[1]} {listed(cells['irreps'])}"
    return f"{text}. It has begun to use {irreps}."


def _frequencies(frequencies: list[int]) -> str:
    if len(frequencies) > LISTED_FREQUENCIES:
        return f"{len(frequencies)} frequencies"
    return f"{'frequency' if len(frequencies) == 1 else 'frequencies'} {listed(frequencies)}"


def _irrep(group: VerifiedGroup, index: int) -> str:
    block = group.blocks[index]
    k = frequency(group, block)
    if group.frequencies is not None:
        return f"Frequency {k}"
    if block.degree == 1:
        order = group.order // block.kernel.sum()
        return f"Irrep {block.name}" + (f" (linear, of order {order})" if order > 2 else "")
    kind = INDICATOR_NAMES[block.indicator]
    return f"Irrep {block.name} ({kind}, degree {block.degree}{f', frequency {k}' if k else ''})"


def _terms(group: VerifiedGroup, terms: tuple[Term, ...], names: Letters) -> str:
    shapes = Counter(
        tuple(kind_of(group, values, blocks) for values, blocks in zip(term.functions, term.blocks, strict=True))
        for term in terms
    )
    total = count(len(terms), "term")
    if len(shapes) > 1:
        kinds = Counter(kind for shape in shapes.elements() for kind in shape)
        functions = [count(number, kind, _PLURALS.get(kind, "")) for kind, number in kinds.most_common()]
        return f"{total}, made of {listed(functions)}"
    (shape,) = shapes
    product = " · ".join(f"{kind}({name})" for kind, name in zip(shape, names, strict=True))
    return f"{total}, {'each ' if len(terms) > 1 else ''}{product}"


def _account_sentences(found: "Explanation", names: Letters) -> list[str]:
    values, (a, b, c) = found.readings.values, names
    if found.account == "none":
        return []
    if found.account == "fourier":
        return ["Every block is linear and adds its own angles, so this is the Fourier account: no sieve is needed."]
    among_all, among_left = percent(values["program_character_share"]), percent(values["program_survivor_share"])
    share = f"Of the energy of the irreps of degree above 1, {among_all} is a function of ({a}{b})⁻¹{c}"
    said = {
        "characters": [f"{share}. They do not lean on earlier stages, so the character account is as good as a sieve."],
        "one stage": [
            f"One stage does all the work, so there is no sieve. {share}, where whole matrix products give 100%."
        ],
        "sieve": [
            f"{share} among all candidates, and {among_left} among those that earlier stages leave.",
            "So these stages are right only where they need to be.",
        ],
        "loose sieve": [
            f"{share} among all candidates, and only {among_left} among those that earlier stages leave.",
            "So the stages make their cuts, but their margins vary with the pair, which the sieve does not explain.",
        ],
    }[found.account]
    if found.account in ("one stage", "loose sieve") and values.get("rho_set_share", 0) >= MOSTLY:
        said.append("The ρ-set circuits below are the better account.")
    return said


def _proof_sentences(found: "Explanation") -> list[str]:
    values, pairs = found.readings.values, found.group.order**2
    if not found.proved:
        return [
            f"None: the program multiplies correctly on {percent(values['program_accuracy'])} of the {pairs:,} pairs."
        ]
    stages = ", and every stage makes its cut on each" if len(found.program.stages) > 1 else ""
    said = [f"In exact integers, the program multiplies correctly on all {pairs:,} pairs{stages}."]
    if errors := values["program_network_errors"]:
        said.append(
            f"The network does not: it errs on {count(errors, 'pair')}, which the program's fit has smoothed over."
        )
    return said
