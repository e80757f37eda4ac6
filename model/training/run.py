"""One seed's whole state, and the protocol that decides when it has grokked, what to keep and when to stop."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from algebra.verified import InputError, VerifiedGroup
from model.settings import Settings
from model.training.split import Split, draw_split
from model.weights import Flat, initial_weights

ACCURATE = 0.99
STREAK = 5  # accurate evaluations in a row that make a grok
CURVE_SPACING = 1.05  # the least ratio between the epochs of two recorded evaluations
FIRST_SNAPSHOT = 20  # after epoch 0; each later one is at twice the epoch

Status = Literal["running", "grokked", "censored", "diverged"]


class Scores(NamedTuple):
    train_loss: float
    train_accuracy: float
    test_loss: float
    test_accuracy: float
    clean_accuracy: float


@dataclass
class Progress:
    """The part of a run that is not weights. An epoch is the number of updates made so far."""

    epoch: int = 0
    status: Status = "running"
    grok_epoch: int | None = None
    analysed_epoch: int | None = None
    memorised_epoch: int | None = None
    streak_start: int = 0
    streak: int = 0
    test_loss: float = 0.0
    next_snapshot: int = 0
    curve: list[list[float]] = field(default_factory=list)  # rows of the epoch and then its Scores


@dataclass
class Run:
    """Training continues from this, bit for bit, in any process."""

    settings: Settings
    seed: int
    weights: Flat
    first_moment: Flat
    second_moment: Flat
    progress: Progress = field(default_factory=Progress)
    analysed: Flat | None = None
    # Log-spaced snapshots and the memorised one, by epoch. Whoever stores them may take them away.
    snapshots: dict[int, Flat] = field(default_factory=dict)

    @classmethod
    def start(cls, settings: Settings, order: int, seed: int) -> "Run":
        weights = initial_weights(settings, order, seed)
        return cls(settings, seed, weights, np.zeros_like(weights), np.zeros_like(weights))

    @property
    def running(self) -> bool:
        return self.progress.status == "running"

    def observe(self, epoch: int, evaluate: Callable[[], Scores], copy_weights: Callable[[], Flat]) -> None:
        """Take in the scores at an epoch, if the protocol evaluates there."""
        progress, settings = self.progress, self.settings
        progress.epoch = epoch
        if epoch % settings.evaluation_interval and epoch < settings.epochs:
            return
        scores = evaluate()
        if not math.isfinite(scores.train_loss + scores.test_loss):
            progress.status = "diverged"
            return

        if not progress.streak:
            progress.streak_start = epoch
        progress.streak = progress.streak + 1 if scores.clean_accuracy > ACCURATE else 0
        if progress.streak == STREAK and progress.grok_epoch is None:
            progress.grok_epoch = progress.streak_start

        if self._qualifies(epoch, scores):
            progress.analysed_epoch, self.analysed = epoch, copy_weights()
        if progress.memorised_epoch is None and scores.train_accuracy > ACCURATE:
            progress.memorised_epoch, self.snapshots[epoch] = epoch, copy_weights()
        if epoch == progress.next_snapshot:
            progress.next_snapshot, self.snapshots[epoch] = max(2 * epoch, FIRST_SNAPSHOT), copy_weights()
        progress.test_loss = scores.test_loss

        if epoch >= stop_epoch(settings, progress.grok_epoch):
            progress.status = "censored" if progress.grok_epoch is None else "grokked"
        last = progress.curve[-1][0] if progress.curve else -math.inf
        if epoch >= max(last * CURVE_SPACING, last + FIRST_SNAPSHOT) or not self.running:
            progress.curve.append([epoch, *(float(f"{score:.4g}") for score in scores)])

    def _qualifies(self, epoch: int, scores: Scores) -> bool:
        """May these weights be the analysed ones?"""
        if self.settings.protocol == "default":
            return scores.clean_accuracy > ACCURATE
        saved_by_the_study = (
            epoch % 100 == 0
            or (epoch <= 1024 and epoch.bit_count() == 1)
            or scores.test_loss < 0.9 * self.progress.test_loss
            or epoch > self.settings.epochs - 5
        )
        return saved_by_the_study and scores.test_accuracy >= ACCURATE


def stop_epoch(settings: Settings, grok_epoch: int | None) -> int:
    if grok_epoch is None or settings.protocol == "published":
        return settings.epochs
    return min(settings.epochs, grok_epoch + settings.settle)


def seed_split(group: VerifiedGroup, settings: Settings, seed: int) -> Split:
    split = draw_split(group, settings.split_seed(seed), settings.train_fraction)
    if not len(split.train) or not len(split.clean):
        missing = "clean test" if len(split.train) else "training"
        raise InputError(
            f"{group.label} is too small for train_fraction {settings.train_fraction}: "
            f"seed {seed} would have no {missing} pair"
        )
    return split
