"""What `inspect` and `explain` are given: a seed, a file of weights, an array of logits or a model."""

import hashlib
import os
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from algebra.verified import InputError, VerifiedGroup
from instruments.diagnosis import Task, read_task
from model.answers.isotopy import Integers
from model.answers.recovery import answer_table
from model.architectures import Network
from model.importing import read_checkpoint, refusing, require_described
from model.importing.choices import Choices
from model.protocol import LogitsModel, Model, logit_cube
from model.settings import require_known_keys
from model.training.loop import Outcome
from model.training.split import Split, draw_split
from study.api import Study
from study.inspection.given import GivenGroup, GivenSplit, given_group
from study.inspection.training_pairs import TrainingPairs
from study.seed import Seed, Seeds, stored_seed
from study.store.manifests import MANIFEST

_OTHER_OPTIONS = ["train_pairs", "split_seed", "train_fraction", "unfinished"]


@dataclass(frozen=True, eq=False, repr=False)
class Source:
    """A model that is ready to be measured.

    task: its group, the model in that group's numbering, and notes for the user on how it was read.
    name, description: the file's name, and the kind of model.
    seed: the stored seed that it belongs to, if any.
    path: the file that it came from, if any.
    """

    task: Task
    name: str
    description: str
    seed: Seed | None = None
    path: Path | None = None

    def __repr__(self) -> str:
        return f"<Source {self.name}: {self.description} on {self.task.group.label}>"

    @property
    def split(self) -> Split | None:
        """The training pairs, in the group's numbering, if they are known."""
        return self.task.split

    @property
    def sha256(self) -> str | None:
        if self.path is None:
            return None
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()


def open_source(
    path: Any,
    group: Any = None,
    activation: str | None = None,
    train_pairs: Any = None,
    *,
    split_seed: int | None = None,
    train_fraction: float | None = None,
    unfinished: bool = False,
    **choices: Any,
) -> Source:
    """Read a model, and find the group that it multiplies in.

    path: a seed's folder, a file of weights or a .npy of logits; or a `Seed`, what `train` returns, an array of
        logits or any `Model`.
    group: None, to recover it from the model's answers; a group, or text for `load_group`; or the table that the
        model was trained on, as a file or an array.
    activation: needed for weights whose file does not record it.
    train_pairs: a file, an array or a `Split`, in the model's own tokens.
    split_seed, train_fraction: or the split that we draw from that seed.
    unfinished: accept a model that has not learnt its task.
    choices: `tokens`, `heads`, `attention`, `attention_scale` or `norm`, for a transformer's file.

    A stored seed needs none of these, and refuses any that contradict its manifest.
    """
    if isinstance(path, Study | Seeds):
        raise InputError("one network is read at a time: choose a seed, such as study.seeds[0]")
    if isinstance(path, VerifiedGroup):
        raise InputError("give the network first, and then its group")
    require_known_keys(choices, [x.name for x in fields(Choices)] + _OTHER_OPTIONS, "the options")
    stated, given = Choices(activation, **choices), given_group(group)
    split = GivenSplit(train_pairs, split_seed, train_fraction)
    if isinstance(path, Outcome):
        unsaid = train_pairs is None and split_seed is None
        path, split = path.network, replace(split, train_pairs=path.split) if unsaid else split
    if isinstance(path, Seed):
        return _from_seed(path, path.path, given, stated, split)
    if not isinstance(path, str | os.PathLike):
        return _from_model(
            path, "the model" if hasattr(path, "run") else "the logits", given, stated, split, unfinished
        )
    path = Path(path).expanduser()
    if not path.exists():
        raise InputError(f"there is no file {str(path)!r}")
    if seed := stored_seed(path):
        return _from_seed(seed, path, given, stated, split)
    if path.is_dir():
        raise InputError(_why_no_seed(path))
    if path.suffix.lower() in (".npy", ".npz"):
        return replace(_from_model(_load_logits(path), path.name, given, stated, split, unfinished), path=path)
    return _from_checkpoint(path, given, stated, split, unfinished)


def _why_no_seed(folder: Path) -> str:
    for pattern in ("cells/*/seed-*/", "*/seed-*/", "seed-*/"):  # from a study, from its cells, and from one cell
        if manifests := sorted(folder.glob(pattern + MANIFEST)):
            return f"one network is read at a time: choose a seed's folder in {folder}, such as {manifests[0].parent}"
    return f"{folder} is not a seed's folder, such as STUDY/cells/CELL/seed-000: it has no {MANIFEST}"


def _load_logits(path: Path) -> Any:
    try:
        return np.lib.format.open_memmap(path, "r")
    except Exception as error:  # NumPy's header parser raises many kinds
        advice = 'save one array of numbers with numpy.save("logits.npy", logits)'
        raise InputError(f"{path} cannot be read as logits: {advice}") from error


def _from_model(
    model: Any, name: str, given: GivenGroup, stated: Choices, split: GivenSplit, unfinished: bool
) -> Source:
    if isinstance(model, Network):
        require_described(model, stated, "the network")
    elif stated.stated.keys() - {"activation"}:
        raise InputError(f"only a file of weights takes {', '.join(stated.stated.keys() - {'activation'})}")
    if hasattr(model, "forward") and not hasattr(model, "run"):
        raise InputError("a torch module must be wrapped, as in ModuleModel(module, order), or given as its logits")
    model = model if hasattr(model, "run") else logit_cube(model)
    tokens = np.arange(max(model.shape[:2]) if isinstance(model, np.ndarray) else len(model.embedding))
    task = _task(model, given, split.pairs(tokens, given.group), tokens, None, unfinished)
    return Source(task, name, _described(model))


def _from_checkpoint(path: Path, given: GivenGroup, stated: Choices, split: GivenSplit, unfinished: bool) -> Source:
    with refusing(path):
        found = read_checkpoint(path, stated, given.order, given.table)
    pairs = split.pairs(found.operands, given.group)
    doubts = (found.doubt,) if found.doubt else ()
    with refusing(path):
        try:
            task = _task(found.network, given, pairs, found.operands, found.outputs, unfinished)
        except InputError as error:
            raise InputError(". ".join([str(error), *doubts])) from error
    notes = found.notes + doubts + task.notes
    return Source(replace(task, notes=notes), path.name, _described(found.network), path=path)


def _task(
    model: Any,
    given: GivenGroup,
    pairs: TrainingPairs | None,
    operands: Integers,
    outputs: Integers | None,
    unfinished: bool,
) -> Task:
    """`operands` and `outputs` are the user's token for each of the model's inputs and outputs."""
    trained = None if pairs is None else operands.searchsorted(pairs.rows[:, :2])
    task = read_task(model, given.table if given.group is None else given.group, trained, unfinished, given.is_table)
    answers = task.answers if outputs is None else outputs[task.answers]
    task = replace(task, left=operands[task.left], right=operands[task.right], answers=answers)
    if pairs is None:
        return task
    _check_pairs(pairs, task, len(operands))
    return replace(task, notes=task.notes + pairs.notes)


def _check_pairs(pairs: TrainingPairs, task: Task, tokens: int) -> None:
    if pairs.by_position and tokens != task.group.order:
        raise InputError(
            f"the model has {tokens} tokens for {task.group.order} elements, so positions a * n + b are ambiguous: "
            "list the training pairs as a,b"
        )
    if pairs.rows.shape[1] == 3:
        a, b, answers = pairs.rows.T
        size = 1 + max(x.max() for x in (a, b, task.left, task.right))
        products = np.full((size, size), -1)
        products[np.ix_(task.left, task.right)] = task.answers[task.group.table]
        if len(wrong := np.flatnonzero((products[a, b] >= 0) & (products[a, b] != answers))):
            raise InputError(f"{pairs.place(wrong[0])} has a third number that is not the product of the first two")


def _from_seed(seed: Seed, path: Path, given: GivenGroup, stated: Choices, split: GivenSplit) -> Source:
    """The manifest says what the network was trained on, so nothing is inferred, however inaccurate it is."""
    group, is_folder = seed.group, path.is_dir()
    name = Path(os.path.abspath(path)).relative_to(os.path.abspath(seed.path)).as_posix()
    network = seed.network if is_folder else seed.network_in(name)
    require_described(network, stated, "the seed's manifest")
    if not given.agrees_with(group):
        raise InputError(f"the seed's manifest has its own table of {group.label}, which --group contradicts")
    _require_same_split(seed, group, split)
    accuracy = float((answer_table(network) == group.table).mean())
    tokens = group.elements
    task = Task(group, network, tokens, tokens, tokens, inferred=False, accuracy=accuracy, split=seed.split)
    title = f"{seed.cell}/{seed.path.name}" if is_folder else path.name
    return Source(task, title, _described(network), seed, seed.path / seed.network_name if is_folder else path)


def _require_same_split(seed: Seed, group: VerifiedGroup, split: GivenSplit) -> None:
    fraction = seed.settings.train_fraction
    if split.train_fraction not in (None, fraction):
        raise InputError(f"the seed's manifest has a training fraction of {fraction}, not {split.train_fraction}")
    if split.seed is not None:
        positions = draw_split(group, split.seed, fraction).train
    elif (pairs := replace(split, train_fraction=None).pairs(group.elements, group)) is not None:
        positions = np.unique(pairs.rows[:, 0] * group.order + pairs.rows[:, 1])
    else:
        return
    if not np.array_equal(positions, seed.split.train):
        option = "--train-pairs" if split.seed is None else "--split-seed"
        raise InputError(f"the seed's manifest records other training pairs than {option} gives: leave that out")


def _described(model: Model | np.ndarray) -> str:
    if isinstance(model, Network):
        return f"{model.description} ({model.activation})"
    return (
        "logits" if isinstance(model, np.ndarray | LogitsModel) else getattr(model, "description", type(model).__name__)
    )
