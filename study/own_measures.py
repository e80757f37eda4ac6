"""A user's own measures: functions of a seed, whose values are stored and analysed like an instrument's."""

import math
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, overload

from algebra.verified import InputError
from study.analysis.catalogue import is_built_in
from study.plan.cells import cell_labels
from study.seed import Seed
from study.store.folder import StudyFolder
from study.store.readings import Part, SeedReadings
from study.store.seeds import SeedFolder
from study.store.version import code_version

Function = Callable[[Seed], Any]


@dataclass(frozen=True, repr=False)
class OwnMeasure:
    """What `measure` makes of a function. It can still be called on one seed."""

    function: Function
    name: str
    label: str
    meaning: str
    null: float | str | None
    version: int | None

    def __call__(self, seed: Seed) -> Any:
        return self.function(seed)

    def __repr__(self) -> str:
        return f"<measure {self.name}: {self.meaning}>"


@overload
def measure(function: Function, /) -> OwnMeasure: ...
@overload
def measure(
    *, name: str = "", label: str = "", null: float | str | None = None, version: int | None = None
) -> Callable[[Function], OwnMeasure]: ...
def measure(
    function: Function | None = None,
    /,
    *,
    name: str = "",
    label: str = "",
    null: float | str | None = None,
    version: int | None = None,
) -> Any:
    """Declare a measure: a function from a `Seed` to a number, or to None where it is undefined.

    name: in the tables; by default the function's. The first paragraph of its docstring is its meaning.
    label: in the report and on figures.
    null: what it would read if there were nothing to find: a number, or another measure's name.
    version: without one, `Study.measure` takes it again on every seed, in case the function has changed. With
        one, only seeds that lack that version are read, so raise it whenever you change the function.

    >>> @measure(label="Embedding norm")
    ... def embedding_norm(seed):
    ...     "The length of the whole embedding."
    ...     return seed.network.embedding.norm()
    >>> study.measure(embedding_norm)
    """

    def declare(function: Function) -> OwnMeasure:
        own_name = name or getattr(function, "__name__", "")
        if not own_name.isidentifier():
            raise InputError(f"a measure needs a name such as my_measure, not {own_name!r}: pass name=...")
        if is_built_in(own_name):
            raise InputError(f"{own_name} is the name of one of irrepscope's measures: choose another")
        if version is not None and (type(version) is not int or version < 1):
            raise InputError(f"the version of {own_name} must be a whole number from 1, not {version!r}")
        own_label = label or own_name.replace("_", " ").capitalize()
        meaning = " ".join((function.__doc__ or "A measure of your own.").strip().split("\n\n")[0].split())
        own_null = null if null is None or isinstance(null, str) else float(null)
        return OwnMeasure(function, own_name, own_label, meaning, own_null, version)

    return declare if function is None else declare(function)


def measures_in_file(path: Path) -> list[OwnMeasure]:
    """Run a Python file, and give the measures that it declares. It may import the modules beside it."""
    sys.path.append(str(path.resolve().parent))  # last, so that a model.py there does not hide ours
    with _users_code(f"{path} cannot be run", str(path)):
        found = [x for x in runpy.run_path(str(path)).values() if isinstance(x, OwnMeasure)]
    if not found:
        raise InputError(f"{path} declares no measure: put @irrepscope.measure above a function of a seed")
    return found


def take(own: OwnMeasure, study: StudyFolder) -> None:
    """Store the measure of every finished seed that has its weights. The caller holds the folder's lock."""
    key = f"own.{own.name}"
    finished = {
        seed: (manifest, SeedReadings(seed, manifest))
        for cell in study.cells()
        for seed, manifest in study.manifests(cell).items()
        if seed.ended(manifest) and manifest.final_name and manifest.progress.status != "diverged"
    }
    stored = {seed: readings.final.get(key, {}).get("version", 0) for seed, (_, readings) in finished.items()}
    latest = max(stored.values(), default=0)
    if own.version is not None and own.version < latest:
        raise InputError(f"the study holds version {latest} of {own.name}, so give this one a version above that")
    version = own.version or latest + 1
    taken = {name for _, readings in finished.values() for name in readings.final}
    if isinstance(own.null, str) and not is_built_in(own.null) and f"own.{own.null}" not in taken:
        raise InputError(f"the null of {own.name} is {own.null!r}, and the study has no such measure")

    labels = cell_labels(study.cells())
    for seed, (manifest, readings) in finished.items():
        name = manifest.final_name or ""
        if stored[seed] != version and seed.condition(manifest, name) == "whole":
            given, code = Seed(study, seed, labels[seed.cell.name]), getattr(own.function, "__code__", None)
            with _users_code(f"{own.name} fails on seed {seed.seed} of {given.label}", code and code.co_filename):
                value = own(given)
            readings.add({name: {key: _part(own, version, seed, value)}})


@contextmanager
def _users_code(what: str, file: str | None) -> Iterator[None]:
    """An error in it is bad input, and is told with the last line of `file` that it passed through."""
    try:
        yield
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
        where = f", at line {lines[-1]} of {file}" if lines else ""
        raise InputError(f"{what}{where}: {type(error).__name__}: {error}") from error


def _part(own: OwnMeasure, version: int, seed: SeedFolder, value: Any) -> Part:
    try:
        number = math.nan if value is None else float(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{own.name} must give one number or None, and on {seed} it gave {value!r:.60}") from error
    declaration = {"name": own.name, "label": own.label, "meaning": own.meaning, "null": own.null}
    part = {"version": version, "code": code_version(), "declaration": declaration | {"question": own.label}}
    if math.isfinite(number):
        return part | {"values": {own.name: number}}
    return part | {"undefined": {own.name: "the function gave no finite number"}}
