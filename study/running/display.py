"""Progress bars on a terminal, and one line per finished seed everywhere. All of it goes to standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

from model.training.run import stop_epoch
from study.store.manifests import Manifest
from study.store.seeds import SeedFolder

_MOST_SEED_BARS = 16


class Display:
    def __init__(self, bars: Progress, labels: dict[str, str]) -> None:
        self.problems: list[str] = []  # all that kept the command from doing what was asked
        self._bars, self._labels = bars, labels
        self._training = bars.add_task("seeds trained", total=0, visible=False, note="")
        self._measuring = bars.add_task("seeds measured", total=0, visible=False, note="")
        self._to_measure = 0
        self._seeds: dict[SeedFolder, TaskID] = {}

    def _name(self, seed: SeedFolder) -> str:
        return f"{self._labels[seed.cell.name]}, seed {seed.seed}"

    def say(self, line: str, seed: SeedFolder | None = None) -> str:
        line = f"{self._name(seed)}: {line}" if seed else line
        self._bars.console.print(line, markup=False, highlight=False, soft_wrap=True)
        return line

    def problem(self, line: str, seed: SeedFolder | None = None) -> None:
        self.problems.append(self.say(line, seed))

    def failed(self, seed: SeedFolder, reason: str) -> None:
        """A problem that the seed's manifest records too, until the next attempt."""
        manifest = seed.manifest()
        manifest.error = reason
        seed.write_manifest(manifest)
        self.problem(reason, seed)

    def expect_training(self, seeds: int) -> None:
        self._bars.update(self._training, total=seeds, visible=seeds > 0)

    def expect_measuring(self) -> None:
        self._to_measure += 1
        self._bars.update(self._measuring, total=self._to_measure, visible=True)

    def training(self, seed: SeedFolder, manifest: Manifest) -> None:
        if seed not in self._seeds and len(self._seeds) < _MOST_SEED_BARS:
            self._seeds[seed] = self._bars.add_task(f"  {self._name(seed)}", note="")
        if seed in self._seeds:
            progress = manifest.progress
            note = f"clean test accuracy {progress.curve[-1][-1]:.2f}" if progress.curve else ""
            total = stop_epoch(seed.cell.settings, progress.grok_epoch)
            self._bars.update(self._seeds[seed], completed=progress.epoch, total=total, note=note)

    def trained(self, seed: SeedFolder, manifest: Manifest | None = None) -> None:
        if seed in self._seeds:
            self._bars.remove_task(self._seeds.pop(seed))
        self._bars.advance(self._training)
        if manifest:
            self.say(f"{manifest.progress} ({manifest.seconds:.0f} s)", seed)

    def measured(self) -> None:
        self._bars.advance(self._measuring)


@contextmanager
def progress_display(labels: dict[str, str]) -> Iterator[Display]:
    console = Console(stderr=True, force_jupyter=False)
    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.fields[note]}")
    name = TextColumn("{task.description}", markup=False)
    with Progress(
        name, *columns, console=console, transient=True, refresh_per_second=2, disable=not console.is_terminal
    ) as bars:
        yield Display(bars, labels)
