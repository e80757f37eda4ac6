"""A study, as Python sees it. The commands of `python -m study` are thin callers of this.

Heavy libraries are imported where they are used, so that a run with nothing to do returns at once.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from algebra.verified import InputError
from model.settings import declared_settings, require_known_keys, require_whole_number
from study.plan.admission import without_untrainable
from study.plan.campaign_file import preset_path
from study.plan.cells import Cell, cell_labels
from study.plan.placement import place
from study.plan.requests import Plan, Request, continued_requests, make_plan
from study.running.means import Means
from study.seed import Seed, Seeds
from study.store.folder import StudyFolder
from study.store.groups import keep_group
from study.store.index import Index
from study.store.stamp import Stamp, fingerprint, read_stamp, write_stamp

if TYPE_CHECKING:
    import pandas as pd

    from study.analysis.records import Tables
    from study.own_measures import OwnMeasure
    from study.plan.estimate import Estimate

Values = dict[str, Any]


@dataclass(frozen=True, repr=False)
class Result:
    """What `Study.run` or `Study.measure` came to. It prints as the findings and the path of the report."""

    findings: str
    report: Path | None
    problems: tuple[str, ...] = ()  # each was shown when it arose, and the other seeds went on

    def __repr__(self) -> str:
        lines = [self.findings, f"Report: {self.report}" if self.report else ""]
        if self.problems:
            lines.append(f"Not all was done. Problems: {len(self.problems)}. The first: {self.problems[0]}")
        return "\n".join(filter(None, lines)) or "Trained. `measure` and `report` do the rest."


class Study:
    """A folder of trained networks and their readings. Give its path to open it, or to start one there.

    A *cell* is one group under one set of settings, and each of its *seeds* is one network.

    >>> study = Study("runs/sweep")
    >>> study.run("S4", seeds=5, architecture="mlp", train_fraction=[0.5, 0.7, 0.9])
    >>> study.measurements.query("measure == 'accuracy'").groupby("train_fraction")["value"].mean()
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        self._folder = StudyFolder(self.path)
        self._folder.require_usable()
        self._analysed: tuple[str, Tables] | None = None

    def run(
        self,
        groups: Any = (),
        *,
        config: str | os.PathLike[str] | None = None,
        preset: str | None = None,
        replication: bool | None = None,
        workers: int | None = None,
        device: str = "cpu",
        scheduler: str | None = None,
        train_only: bool = False,
        **settings: Any,
    ) -> Result:
        """Train, measure and report. Only what the folder lacks is done.

        groups: one or a list, each as text, as an id such as (64, 74), or as a group from `load_group`. With none,
            and no campaign file, every cell in the folder is continued.
        settings: any of `Settings`, or `seeds` or `relabel`. A list sweeps it, and several lists make a grid.
        config, preset: a campaign file, or the name of one that ships. Keywords override it.
        replication: also take the published reading, and test the reference study's twelve claims. The folder
            remembers this.
        workers: local processes; by default one for each core, or as many as fit in memory.
        device: "cpu" or "cuda".
        scheduler: the address of a dask scheduler, whose workers are used instead.
        train_only: leave measuring and the report for later.
        """
        means = Means(workers, scheduler, device)
        plan = self._plan(groups, config, preset, replication, settings)
        with self._folder.locked():
            requests, index = self._place(plan)
            self._folder.write_index(index)
            for group in {request.group.hash: request.group for request in requests}.values():
                keep_group(self.path, group)
            cells = [request.cell for request in requests]
            stamp = read_stamp(self.path)
            if stamp and stamp.covers(cells) and not plan.left_out:
                return Result(stamp.findings, self.path / "report.html")
            problems = self._work(cells, means, train=True, measure=not train_only, left_out=plan.left_out)
            if train_only:
                return Result("", None, problems)
            findings = self._write_report()
            if not problems:
                write_stamp(self.path, Stamp({cell.name: cell.seeds for cell in cells}, findings))
            return Result(findings, self.path / "report.html", problems)

    def estimate(
        self,
        groups: Any = (),
        *,
        config: str | os.PathLike[str] | None = None,
        preset: str | None = None,
        replication: bool | None = None,
        workers: int | None = None,
        **settings: Any,
    ) -> "Estimate":
        """The time, memory and disk that `run` would take with the same arguments. Nothing is written."""
        from study.plan.estimate import estimate

        requests, index = self._place(self._plan(groups, config, preset, replication, settings))
        return estimate(self._folder, requests, index, Means(workers).workers)

    def measure(
        self,
        *own: "OwnMeasure",
        replication: bool | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
    ) -> Result:
        """Take the readings that are missing or outdated, and any measures of your own, and write the report.

        own: functions declared with `irrepscope.measure`. They run in this process, on every finished seed.
        """
        from study.own_measures import OwnMeasure, take

        if strangers := [x for x in own if not isinstance(x, OwnMeasure)]:
            raise InputError(f"{strangers[0]!r:.60} is not a measure: put @irrepscope.measure above your function")
        means, _ = Means(workers, scheduler), self._index()
        with self._folder.locked():
            index = self._index()
            self._folder.write_index(index if replication is None else replace(index, replication=replication))
            problems = self._work(index.cells, means, train=False, measure=True)
            for measure in own:
                take(measure, self._folder)
            return Result(self._write_report(), self.path / "report.html", problems)

    def report(self) -> Result:
        """Write report.html, its figures and its tables. It needs no weights."""
        self._index()
        with self._folder.locked():
            self._folder.restore_index()
            return Result(self._write_report(), self.path / "report.html")

    @property
    def seeds(self) -> Seeds:
        """Every seed, cell by cell."""
        cells = self._folder.cells() if self._folder.exists else []
        labels = cell_labels(cells)
        return Seeds(Seed(self._folder, x, labels[cell.name]) for cell in cells for x in self._folder.seeds(cell))

    def seed(self, number: int = 0, group: Any = None, **settings: Any) -> Seed:
        """The one seed with this number, of this group and with these settings. Leave out what does not vary."""
        self._index()
        found = self.seeds.where(group, **settings)
        cells = list(dict.fromkeys(seed.label for seed in found))
        if len(cells) != 1:
            known = cells or dict.fromkeys(seed.label for seed in self.seeds)
            raise InputError(f"{len(cells)} cells fit that description; choose among: {'; '.join(known)}")
        return found[require_whole_number("the seed's number", number, 0, len(found) - 1)]

    @property
    def measurements(self) -> "pd.DataFrame":
        """One row for each reading of each seed, with a column for each setting.

        `censored` marks the seeds that did not grok. `summary` and `contrasts` leave their readings out.
        """
        return self.table("measurements")

    @property
    def summary(self) -> "pd.DataFrame":
        """One row for each cell and measure: the mean over its grokked seeds, with a 95% interval."""
        return self.table("cell_summary")

    @property
    def contrasts(self) -> "pd.DataFrame":
        """One row for each pair of cells and each measure that is compared: the difference, its interval, p and q."""
        return self.table("contrasts")

    @property
    def cells(self) -> "pd.DataFrame":
        """One row for each cell: its settings, and how many of its seeds grokked and when."""
        return self.table("cells")

    @property
    def table_names(self) -> list[str]:
        """The names that `table` takes."""
        from study.analysis.records import CENSORED

        return [name for name in self._tables() if not name.startswith(CENSORED)]

    def table(self, name: str) -> "pd.DataFrame":
        """Any of the study's tables, as a DataFrame with each cell's label and settings."""
        from study.analysis.tables import for_notebook

        if name not in self.table_names:
            raise InputError(f"there is no table {name!r}; the tables are {', '.join(self.table_names)}")
        return for_notebook(self._tables(), name)

    def status(self) -> dict[str, Any]:
        """Each cell's seeds, counted by state; the failures; and whether a command is working in the folder."""
        from study.store.status import cell_statuses

        return cell_statuses(self._folder)

    def __repr__(self) -> str:
        return f"<Study {self.path}: {self.seeds.describe()}>"

    def _index(self) -> Index:
        index = self._folder.index()
        if not index.cells:
            raise InputError(f"{self.path} holds no cells: name some groups in `run`")
        return index

    def _plan(self, groups: Any, config: Any, preset: str | None, replication: bool | None, values: Values) -> Plan:
        require_known_keys(values, [*declared_settings(), "seeds", "relabel", "groups"], "run")
        if hasattr(groups, "shape"):
            raise InputError("a study takes groups, not an array: make one of a table with group_from_table(table)")
        if config and preset:
            raise InputError("give a campaign file or a preset, not both")
        file = preset_path(preset) if preset else config and Path(config)
        if groups or file:
            plan = without_untrainable(make_plan(groups, file, values), self._folder)
        else:
            plan = Plan(self._continued(values))
        return plan if replication is None else plan._replace(replication=replication)

    def _place(self, plan: Plan) -> tuple[list[Request], Index]:
        """The requests under their names in this folder, and the index as it will be."""
        requests, cells = place(self._folder, plan.requests)
        replication = plan.replication
        if replication is None:
            replication = self._folder.exists and self._folder.index().replication
        return requests, Index(tuple(cells), replication)

    def _continued(self, values: Values) -> list[Request]:
        if not self._folder.exists:
            raise InputError("name some groups, or give a campaign file or a preset")
        return continued_requests({cell: self._folder.group(cell) for cell in self._index().cells}, values)

    def _work(
        self, cells: Sequence[Cell], means: Means, train: bool, measure: bool, left_out: Sequence[str] = ()
    ) -> tuple[str, ...]:
        from study.running.campaign import Campaign
        from study.running.display import progress_display

        with progress_display(cell_labels(self._folder.cells())) as display:
            for reason in left_out:
                display.problem(reason)
            Campaign(self._folder, display, means, train, measure).run(cells)
        return tuple(display.problems)

    def _write_report(self) -> str:
        from study.report.page import write_report

        return write_report(self._folder)

    def _tables(self) -> "Tables":
        from study.analysis.tables import analyse

        self._index()
        now = fingerprint(self.path)
        if self._analysed is None or self._analysed[0] != now:
            self._analysed = now, analyse(self._folder).tables
        return self._analysed[1]
