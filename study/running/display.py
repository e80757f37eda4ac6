"""Progress bars on a terminal, and one line per finished seed everywhere. All of it goes to standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

from model.training.run import stop_epoch
from study.store.seeds import Manifest, SeedFolder

_MOST_SEED_BARS = 16


class Display:
    def __init__(self, bars: Progress) -> None:
        self._bars = bars
        self._training = bars.add_task("seeds trained", total=0, visible=False, note="")
        self._measuring = bars.add_task("seeds measured", total=0, visible=False, note="")
        self._to_measure = 0
        self._seeds: dict[SeedFolder, TaskID] = {}

    def say(self, line: str) -> None:
        self._bars.console.print(line, markup=False, highlight=False, soft_wrap=True)

    def expect_training(self, seeds: int) -> None:
        self._bars.update(self._training, total=seeds, visible=seeds > 0)

    def expect_measuring(self, more: int) -> None:
        self._to_measure += more
        self._bars.update(self._measuring, total=self._to_measure, visible=self._to_measure > 0)

    def training(self, seed: SeedFolder, manifest: Manifest) -> None:
        if seed not in self._seeds and len(self._seeds) < _MOST_SEED_BARS:
            self._seeds[seed] = self._bars.add_task(f"  {seed}", note="")
        if seed in self._seeds:
            progress = manifest.progress
            note = f"clean test accuracy {progress.curve[-1][-1]:.2f}" if progress.curve else ""
            total = stop_epoch(seed.cell.settings, progress.grok_epoch)
            self._bars.update(self._seeds[seed], completed=progress.epoch, total=total, note=note)

    def trained(self, seed: SeedFolder, manifest: Manifest) -> None:
        if seed in self._seeds:
            self._bars.remove_task(self._seeds.pop(seed))
        self._bars.advance(self._training)
        progress = manifest.progress
        if manifest.finished:
            grokked = progress.status == "grokked"
            outcome = f"grokked at epoch {progress.grok_epoch:,}, stopped" if grokked else progress.status
            self.say(f"{seed}: {outcome} at epoch {progress.epoch:,} ({manifest.seconds:.0f} s)")

    def measured(self) -> None:
        self._bars.advance(self._measuring)


@contextmanager
def progress_display() -> Iterator[Display]:
    console = Console(stderr=True)
    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.fields[note]}")
    name = TextColumn("{task.description}", markup=False)
    with Progress(
        name, *columns, console=console, transient=True, refresh_per_second=2, disable=not console.is_terminal
    ) as bars:
        yield Display(bars)
