"""An instrument: a function of a network under study, together with the measures and columns that it declares."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from instruments.core.measures import NEEDS, PUBLISHED, Measure, Reading
from instruments.core.readings import ROW_KEYS, TABLES, Readings
from instruments.core.subject import Subject

if TYPE_CHECKING:
    from algebra.verified import VerifiedGroup
    from model.protocol import Model
    from model.training.split import Split

Columns = Mapping[str, Mapping[str, str]]  # by table, then by column: what its cells mean

# When a study takes a reading: on a seed's analysed weights, on each snapshot, and on the first snapshot that
# fits the training set.
MOMENTS = ("analysed", "snapshots", "memorised")


class Undefined(Exception):
    """Raised inside an instrument to decline all of its measures. The message is the reason."""


class shared[Result]:
    """Mark a function of a `Subject` whose result several instruments want. `on` computes it once a subject."""

    def __init__(self, compute: Callable[..., Result]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def on(self, subject: Subject, **options: Any) -> Result:
        key = (self, repr(options))
        if key not in subject.results:
            subject.results[key] = self._compute(subject, **options)
        return subject.results[key]


class Declaration:
    """The measures and table columns that belong together under one name and one version."""

    def __init__(
        self,
        function: Callable[..., Readings],
        measures: Iterable[Measure],
        *,
        version: int = 1,
        reading: Reading = "calibrated",
        needs: Iterable[str] = ("logits",),
        moments: Iterable[str] = ("analysed",),
        columns: Columns | None = None,
    ) -> None:
        self._function = function
        self.name, self.__doc__, self.__module__ = function.__name__, function.__doc__, function.__module__
        self.version, self.reading = version, reading
        self.needs, self.moments = frozenset(needs), frozenset(moments)
        self.columns: Columns = columns or {}
        self.measures = tuple(self._own(measure) for measure in measures)
        self._check_declaration()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}, version {self.version}, {len(self.measures)} measures>"

    def _own(self, measure: Measure) -> Measure:
        return replace(
            measure,
            needs=tuple(sorted(self.needs.union(measure.needs))),
            reading="published" if self.reading == "published" else measure.reading,
            instrument=self.name,
            version=self.version,
        )

    def _check_declaration(self) -> None:
        needs = {need for measure in self.measures for need in measure.needs}
        if unknown := (needs - NEEDS.keys()) | (self.moments - set(MOMENTS)) | (self.columns.keys() - set(TABLES)):
            raise ValueError(f"{self.name} declares an unknown need, moment or table: {', '.join(sorted(unknown))}")
        names = [measure.name for measure in self.measures]
        names += [name for columns in self.columns.values() for name in columns]
        for name in names:
            if name.startswith(PUBLISHED) != (self.reading == "published"):
                raise ValueError(f"the name {name} does not suit {self.name}, which is of the {self.reading} reading")

    def find(self, name: str) -> Measure | None:
        """The measure of that name, if it is declared here."""
        for measure in self.measures:
            if found := measure.matching(name):
                return found
        return None

    def checked(self, readings: Readings) -> Readings:
        """The same readings. It is an error if they hold a measure or a column that was not declared."""
        for name in (*readings.values, *readings.undefined):
            if self.find(name) is None:
                raise ValueError(f"{self.name} recorded {name}, which it does not declare")
        for table in TABLES:
            written = {name for cells in getattr(readings, table) for name in cells}
            if undeclared := written - {ROW_KEYS.get(table), *self.columns.get(table, ())}:
                raise ValueError(f"{self.name} wrote {min(undeclared)} to the {table} table, but does not declare it")
        return readings


class Instrument(Declaration):
    """One question about a network.

    Call it with a network and a group, and optionally a split and a seed, to get its `Readings`. Instruments
    reach one another through `on`, which takes each reading once for each subject.
    """

    def __call__(
        self, network: "Model", group: "VerifiedGroup", split: "Split | None" = None, seed: int = 0, **options: Any
    ) -> Readings:
        return self.on(Subject(network, group, split, seed), **options)

    def on(self, subject: Subject, **options: Any) -> Readings:
        key = (self, repr(options))
        if key not in subject.results:
            subject.results[key] = self._take(subject, options)
        return subject.results[key]

    def _take(self, subject: Subject, options: dict[str, Any]) -> Readings:
        """Run the function if the model has what it needs, and decline each measure that asks for more."""
        measures = [each for measure in self.measures for each in measure.for_primes(subject.group.primes)]
        readings = Readings()
        if self.needs <= subject.offers:
            try:
                readings = self.checked(self._function(subject, **options))
            except Undefined as reason:
                readings.decline(str(reason), *(measure.name for measure in measures))
        for measure in measures:
            if lacking := [need for need in measure.needs if need not in subject.offers]:
                readings.values.pop(measure.name, None)
                readings.decline(NEEDS[lacking[0]], measure.name)
        return readings


def instrument(*measures: Measure, **declaration: Any) -> Callable[[Callable[..., Readings]], Instrument]:
    """Make an `Instrument` of a function from a `Subject` to `Readings`. It takes the function's name.

    measures: all that it may record.
    version: raised whenever its values change, so that a study takes its stored readings again.
    reading: "calibrated", or "published" for a definition of the reference study.
    needs: what a model must expose for it to run at all, among the keys of `NEEDS`.
    moments: when a study takes it, among `MOMENTS`.
    columns: by table, the columns that it may write, each with its meaning.

    >>> @instrument(Measure("elements", "Elements", "The order of the group."))
    ... def size(subject):
    ...     return Readings().record(elements=subject.group.order)
    """
    return lambda function: Instrument(function, measures, **declaration)
