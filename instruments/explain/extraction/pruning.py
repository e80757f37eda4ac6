"""Leaving out of a program what the fit has invented.

A network that has memorised most of the table has every irrep's character in its logits. Fitting terms smooths its
mistakes away, and can give a perfect program that the network does not run.
"""

from dataclasses import replace

import numpy as np

from instruments.core.subject import Subject
from instruments.explain.extraction.logits import scored_logits
from instruments.explain.extraction.stages import Cut, joined
from instruments.explain.program import Program, Scorer, Stage

SAME_MISTAKES = 0.8  # a stage that is not learnt keeps its terms if they make this share of its wrong choices


def pruned(subject: Subject, program: Program) -> Program:
    """The program without the terms of the stages that describe nothing in the network. Those keep their blocks."""
    pairs, logits = scored_logits.on(subject)

    def is_real(stage: Stage) -> bool:
        cut = Cut(subject.group, stage.before, stage.after)
        made = cut.made_by_logits(logits, pairs)
        if cut.is_learnt(made.mean()):
            return True
        wrong = made < 1
        scores = Scorer.of(stage.main_terms, subject.group.order).scores(pairs[wrong])
        chosen = [cut.survivors(cut.best_in_cosets(x), pairs[wrong]).argmax(1) for x in (logits[wrong], scores)]
        return bool(stage.blocks) and np.mean(chosen[0] == chosen[1]) >= SAME_MISTAKES

    stages = [stage if is_real(stage) else replace(stage, terms=()) for stage in program.stages]
    # What is left may make a lost stage's cut by itself, and the stages must then say so.
    return program if stages == list(program.stages) else Program(tuple(joined(subject.group, stages)))
