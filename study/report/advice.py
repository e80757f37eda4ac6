"""What to try when nothing grokked, from how the runs ended."""

from collections import Counter
from collections.abc import Sequence

from instruments.explain.words.phrases import percent
from model.settings import Settings
from model.training.progress import ACCURATE, Scores
from study.figures.numbers import number
from study.report.seeds import SeedView

RISE = 0.05  # of the accuracy over the second half of a run, for it to count as still rising
LONGER = 4  # how many times the ceiling to suggest
MOST_TRAINING = 0.9  # a larger share leaves too few pairs to test on


def advice(seeds: Sequence[SeedView]) -> list[str]:
    ended = [(seed, seed.last) for seed in seeds if seed.outcome == "censored" and seed.last]
    if not ended:
        if diverged := [seed.seed.settings.learning_rate for seed in seeds if seed.outcome == "diverged"]:
            return [f"The loss stopped being finite, so try a `--learning-rate` well below {min(diverged):g}."]
        return ["`study run --out` with this folder continues the training."]
    if memorised := [(seed, last) for seed, last in ended if last.train_accuracy > ACCURATE]:
        best, last = max(memorised, key=lambda x: x[1].clean_accuracy)
        who = "It" if len(seeds) == 1 else "All" if len(memorised) == len(seeds) else f"Of them, {len(memorised):,}"
        state = f"{who} memorised the training pairs, and the best got {percent(last.clean_accuracy)}"
        said = [f"{state} of the unseen ones right{_trend(best, 'clean_accuracy')}.", *_lacking(memorised)]
        return [*said, _suggest(best.seed.settings, _against_memorising(best.seed.settings))]
    best, last = max(ended, key=lambda x: x[1].train_accuracy)
    state = f"None even fitted its training pairs: the best got {percent(last.train_accuracy)} of them right"
    return [f"{state}{_trend(best, 'train_accuracy')}.", _suggest(best.seed.settings, _for_fitting(best.seed.settings))]


def _trend(seed: SeedView, score: str) -> str:
    curve, place = seed.progress.curve, 1 + Scores._fields.index(score)
    halfway = min(curve, key=lambda row: abs(row[0] - curve[-1][0] / 2))
    rising = ", and was still improving" if curve[-1][place] - halfway[place] > RISE else ""
    return f" at epoch {number(seed.progress.epoch)}{rising}"


def _lacking(memorised: list[tuple[SeedView, Scores]]) -> list[str]:
    """The commonest place to stop, among networks that have begun to narrow the answer down."""
    programs = [seed.algorithm for seed, _ in memorised if seed.algorithm]
    stops = Counter((x.candidates[0], x.lacking[0]) for x in programs if x.lacking and x.lacking[0] < x.candidates[0])
    return [
        f"Even so, {many:,} learnt to narrow the {order} candidates for a product down to {left}."
        for (order, left), many in stops.most_common(1)
    ]


def _against_memorising(settings: Settings) -> list[str]:
    default, steps = Settings(), []
    if settings.train_fraction < MOST_TRAINING:
        more = default.train_fraction if settings.train_fraction < default.train_fraction else MOST_TRAINING
        steps.append(f"more training pairs (`--train-fraction {more:g}`)")
    decay = max(default.weight_decay, 2 * settings.weight_decay)
    return [*steps, f"more weight decay (`--weight-decay {decay:g}`)"]


def _for_fitting(settings: Settings) -> list[str]:
    default, steps = Settings(), []
    if settings.width < default.width:
        steps.append(f"a wider network (`--width {default.width}`)")
    if settings.learning_rate != default.learning_rate:
        steps.append(f"the default `--learning-rate {default.learning_rate:g}`")
    if settings.weight_decay > default.weight_decay:
        steps.append(f"less weight decay (`--weight-decay {default.weight_decay:g}`)")
    return steps


def _suggest(settings: Settings, steps: list[str]) -> str:
    longer = max(LONGER * settings.epochs, Settings().epochs)
    return (
        f"Try a higher ceiling (`--epochs {longer}`, which continues these runs)"
        + "".join(f", or {x}" for x in steps)
        + "."
    )
