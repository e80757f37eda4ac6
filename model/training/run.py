"""One seed's whole state, and how each evaluation moves it on. Nothing here needs torch."""

import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from algebra.verified import InputError, VerifiedGroup
from model.settings import Settings
from model.training.progress import ACCURATE, Progress, Scores
from model.training.split import Split, seed_split
from model.weights import Flat, initial_weights

STREAK = 5  # accurate evaluations in a row that make a grok
# Weights that get fewer of their own training pairs right have not learnt the table, whatever they guess elsewhere.
TRAINED = 0.9
# The curve records an evaluation when its epoch is this many times the last recorded one, and this many epochs on.
CURVE_RATIO, CURVE_GAP = 1.05, 20


@dataclass(repr=False, eq=False)
class Run:
    """Training continues from this, bit for bit, in any process.

    >>> run = Run.start(Settings(width=32, epochs=100), load_group("S4"), seed=0)
    >>> advance(load_group("S4"), [run])
    >>> longer = run.with_ceiling(200)
    """

    settings: Settings
    seed: int
    train_pairs: NDArray[np.int64]  # positions a * n + b
    weights: Flat
    first_moment: Flat
    second_moment: Flat
    progress: Progress = field(default_factory=Progress)
    analysed: Flat | None = None
    # The scheduled snapshots and the memorised one, by epoch. Whoever stores them may take them away.
    snapshots: dict[int, Flat] = field(default_factory=dict)
    # The last epochs before the ceiling are treated specially. Once they begin, this holds the progress and the
    # analysed weights that the run would have had with no ceiling, from which a higher one goes on.
    uncapped: tuple[Progress, Flat | None] | None = None

    @classmethod
    def start(cls, settings: Settings, group: VerifiedGroup, seed: int, split: Split | None = None) -> Run:
        """A run at epoch 0, on the given split or else on the seed's own."""
        split = seed_split(group, settings, seed) if split is None else split
        weights = initial_weights(settings, group.order, seed)
        return cls(settings, seed, split.train, weights, np.zeros_like(weights), np.zeros_like(weights))

    def __repr__(self) -> str:
        return f"<Run of seed {self.seed} under {self.settings}: {self.progress}>"

    @property
    def running(self) -> bool:
        return self.progress.status == "running"

    @property
    def cut_short(self) -> bool:
        """Did it end because of the ceiling, and not because its rule was met?"""
        return cut_short(self.settings, self.progress)

    def with_ceiling(self, epochs: int) -> Run:
        """A copy under a higher ceiling. It ends just as a run that had that ceiling from the start would."""
        if epochs < self.settings.epochs:
            raise InputError(f"the ceiling of {self.settings.epochs:,} epochs cannot be lowered to {epochs:,}")
        run = deepcopy(self)
        run.settings = self.settings.replace(epochs=epochs)
        if run.uncapped is None or epochs == self.settings.epochs:
            if self.cut_short and epochs > self.settings.epochs:
                raise InputError("this run has not kept the state that a higher ceiling needs")
            return run

        progress, analysed = deepcopy(run.uncapped)
        latest = run.progress.analysed_epoch
        if latest is not None and run._is_closing(latest):  # the new ceiling is so near that these still qualify
            progress.analysed_epoch, analysed = latest, run.analysed
        if not run._is_closing(progress.epoch):
            run.uncapped = None
        if run.progress.memorised_epoch != progress.memorised_epoch:  # it was noticed only because of the ceiling
            scheduled = self.settings.schedule.epochs(progress.epoch)
            run.snapshots = {epoch: flat for epoch, flat in run.snapshots.items() if epoch in scheduled}
        run.progress, run.analysed = progress, analysed
        return run

    def next_look(self, epoch: int) -> int:
        """The first epoch after the given one at which `observe` must see the run."""
        rule, schedule = self.settings.rule, self.settings.schedule
        evaluation = (epoch // rule.interval + 1) * rule.interval
        closing = max(epoch + 1, self.settings.epochs - rule.closing_epochs + 1)
        snapshot = self.progress.next_snapshot
        while snapshot is not None and snapshot <= epoch:
            snapshot = schedule.after(snapshot)
        return min(evaluation, closing, snapshot or evaluation)

    def observe(self, epoch: int, evaluate: Callable[[], Scores], copy_weights: Callable[[], Flat]) -> None:
        """Move on to an epoch. Its scores and its weights are asked for only if they are needed."""
        evaluate, copy_weights = cache(evaluate), cache(copy_weights)
        if self._is_closing(epoch):
            progress, analysed = self.uncapped or (deepcopy(self.progress), self.analysed)
            twin = replace(self, progress=progress, analysed=analysed, snapshots={})
            twin._move_to(epoch, evaluate, copy_weights, capped=False)
            self.uncapped = twin.progress, twin.analysed
        self._move_to(epoch, evaluate, copy_weights, capped=True)

    def _is_closing(self, epoch: int) -> bool:
        return epoch > self.settings.epochs - self.settings.rule.closing_epochs

    def _move_to(
        self, epoch: int, evaluate: Callable[[], Scores], copy_weights: Callable[[], Flat], capped: bool
    ) -> None:
        progress, settings = self.progress, self.settings
        progress.epoch = epoch
        closing = capped and self._is_closing(epoch)
        if closing or epoch % settings.rule.interval == 0:
            scores = evaluate()
            if not math.isfinite(scores.train_loss + scores.test_loss):
                progress.status = "diverged"
                return
            self._judge(scores, copy_weights, closing)
            ceiling = settings.epochs if capped else math.inf
            if epoch >= min(settings.rule.stop_epoch(settings, progress.grok_epoch), ceiling):
                progress.status = "censored" if progress.grok_epoch is None else "grokked"
            self._extend_curve(scores)
        if epoch == progress.next_snapshot:
            self._keep_snapshot(copy_weights)
            progress.next_snapshot = settings.schedule.after(epoch)

    def _judge(self, scores: Scores, copy_weights: Callable[[], Flat], closing: bool) -> None:
        """Has it grokked or memorised, and are these the weights to analyse?"""
        progress, epoch = self.progress, self.progress.epoch
        trained = epoch > 0 and scores.train_accuracy >= TRAINED

        if not progress.streak:
            progress.streak_start = epoch
        progress.streak = progress.streak + 1 if trained and scores.clean_accuracy > ACCURATE else 0
        if progress.streak == STREAK and progress.grok_epoch is None:
            progress.grok_epoch = progress.streak_start

        if trained and self.settings.rule.qualifies(epoch, scores, progress.test_loss, closing):
            progress.analysed_epoch, self.analysed = epoch, copy_weights()
        if progress.memorised_epoch is None and scores.train_accuracy > ACCURATE:
            progress.memorised_epoch = epoch
            self._keep_snapshot(copy_weights)
        progress.test_loss = scores.test_loss

    def _keep_snapshot(self, copy_weights: Callable[[], Flat]) -> None:
        if self.settings.schedule.keeps_any:
            self.snapshots[self.progress.epoch] = copy_weights()

    def _extend_curve(self, scores: Scores) -> None:
        curve, epoch = self.progress.curve, self.progress.epoch
        last = curve[-1][0] if curve else -math.inf
        if epoch >= max(last * CURVE_RATIO, last + CURVE_GAP) or not self.running:
            curve.append([epoch, *(float(f"{score:.4g}") for score in scores)])


def stop_epoch(settings: Settings, grok_epoch: int | None) -> int:
    """The epoch from which a run that grokked at `grok_epoch`, or has not, stops at its next evaluation."""
    return int(min(settings.epochs, settings.rule.stop_epoch(settings, grok_epoch)))


def cut_short(settings: Settings, progress: Progress) -> bool:
    """Has a run with this progress ended where a higher ceiling would have let it go on?"""
    if progress.status not in ("grokked", "censored"):
        return False
    is_due = progress.epoch >= settings.rule.stop_epoch(settings, progress.grok_epoch)
    return not (is_due and progress.epoch % settings.rule.interval == 0)
