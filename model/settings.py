"""Everything that decides how a seed trains, apart from its group. Importing this does not load torch."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any, NoReturn

from algebra.verified import InputError
from model.architectures import ARCHITECTURES, Network, register
from model.architectures.nonlinearities import NONLINEARITIES
from model.declarations import Setting, Value
from model.training.schedule import Schedule
from model.training.stopping import RULES, StoppingRule

ADAM_EPSILON = 1e-8
MOST_EPOCHS = 10_000_000

# Every architecture has these. Changing a default below means giving the setting its old one as `before`.
_NETWORK = (
    Setting("width", 128, "The size of the residual stream, or of an MLP's embedding", least=1, most=2048),
    Setting("neurons", 0, "Neurons in a layer; 0 stands for twice the width", least=0, most=8192),
    Setting("activation", "relu", "The neurons' activation function", choices=tuple(NONLINEARITIES)),
)
_TRAINING = (
    Setting("protocol", "default", "When to evaluate, what to analyse and when to stop", choices=tuple(RULES)),
    Setting("epochs", 60_000, "The ceiling: the most updates that a seed gets", least=1, most=MOST_EPOCHS),
    Setting("settle", 5_000, "Epochs from grokking to the stop, in the default protocol", least=0, most=MOST_EPOCHS),
    Setting("train_fraction", 0.8, "The share of all pairs that is trained on", above=0, below=1),
    Setting("learning_rate", 1e-3, "AdamW's learning rate", above=0),
    Setting("weight_decay", 1.0, "AdamW's weight decay", least=0),
    Setting("beta1", 0.9, "AdamW's decay of its first moment", least=0, below=1),
    Setting("beta2", 0.98, "AdamW's decay of its second moment", least=0, below=1),
    Setting(
        "loss",
        "exact",
        "Cross-entropy: exact, or rounded as PyTorch's is in float32, which is the published protocol's default",
        choices=("exact", "float32"),
    ),
    Setting(
        "snapshots",
        "x2",
        "When to keep weights: x2 at doubling epochs, x1.2 more densely, 500 every 500 epochs, or none",
        parse=lambda text: str(Schedule.parse(text)),
    ),
)


def _architecture_setting() -> Setting:
    return Setting("architecture", "transformer", "The kind of network", choices=tuple(ARCHITECTURES))


def _settings_of(architecture: str) -> dict[str, Setting]:
    chooser = _architecture_setting()
    own = ARCHITECTURES[str(chooser.checked(architecture))].declared
    for setting in own:
        if setting.name in Settings.__annotations__ or hasattr(Settings, setting.name):
            raise InputError(f"the {architecture} cannot declare a setting {setting.name!r}: that name is taken")
    return {setting.name: setting for setting in (chooser, *_NETWORK, *own, *_TRAINING)}


def declared_settings() -> dict[str, Setting]:
    """Every setting by name, those of all architectures included.

    >>> declared_settings()["heads"].default
    4
    """
    own = [setting for network in ARCHITECTURES.values() for setting in network.declared]
    declared: dict[str, Setting] = {}
    for setting in (_architecture_setting(), *_NETWORK, *own, *_TRAINING):
        declared.setdefault(setting.name, setting)  # where two architectures share a name, the first is listed
    return declared


def applies(name: str, architecture: str) -> bool:
    """Does the architecture have this setting? An MLP has no `heads`, for example."""
    return name in _settings_of(architecture)


class Settings:
    """A frozen value for each setting of one architecture, read as attributes.

    The defaults are the network and optimiser of Stefanou (2026), under our default protocol. A setting of
    another architecture reads as its default, and may be given only at that value.

    >>> Settings(architecture="mlp", width=64).replace(epochs=500)
    Settings(architecture='mlp', width=64, epochs=500)
    """

    architecture: str
    width: int
    neurons: int
    activation: str
    protocol: str
    epochs: int
    settle: int
    train_fraction: float
    learning_rate: float
    weight_decay: float
    beta1: float
    beta2: float
    loss: str
    snapshots: str

    def __init__(self, **values: Any) -> None:
        everything = declared_settings()
        require_known_keys(values, everything, "settings")
        architecture = values.get("architecture", everything["architecture"].default)
        mine = _settings_of(architecture)
        for name, value in values.items():
            if name not in mine and everything[name].checked(value) != everything[name].default:
                owners = " and the ".join(other for other in ARCHITECTURES if applies(name, other))
                raise InputError(f"{name} is a setting of the {owners}, and does not apply to the {architecture}")

        vars(self).update({name: setting.checked(values.get(name, setting.default)) for name, setting in mine.items()})
        if "loss" not in values:
            vars(self)["loss"] = self.rule.loss
        if self.neurons == 2 * self.width:  # one spelling, so that equal settings compare equal
            vars(self)["neurons"] = 0
        self.network_class.check(self)
        self.schedule.require_few(self.epochs)

    @classmethod
    def from_stored(cls, record: Mapping[str, Any]) -> Settings:
        """The settings that a stored `as_dict` meant, whichever release wrote it."""
        require_known_keys(record, declared_settings(), "stored settings")
        mine = _settings_of(record.get("architecture", "transformer"))
        before = {name: setting.default if setting.before is None else setting.before for name, setting in mine.items()}
        return cls(**{name: record.get(name, before[name]) for name in mine})

    def as_dict(self) -> dict[str, Any]:
        """Every setting that applies to the architecture."""
        return dict(vars(self))

    def changed(self) -> dict[str, Any]:
        """The settings that differ from their defaults. `Settings(**changed)` gives these settings back."""
        defaults: dict[str, Value] = {name: x.default for name, x in _settings_of(self.architecture).items()}
        defaults["loss"] = self.rule.loss
        return {name: value for name, value in vars(self).items() if value != defaults[name]}

    def replace(self, **changes: Any) -> Settings:
        """These settings with some changed. Those that a new architecture lacks are dropped."""
        architecture = changes.get("architecture", self.architecture)
        kept = {name: value for name, value in self.changed().items() if applies(name, architecture)}
        return Settings(**kept | changes)

    def of_network(self) -> dict[str, Any]:
        """The settings that describe the network, and not its training."""
        training = {setting.name for setting in _TRAINING}
        return {name: value for name, value in vars(self).items() if name not in training}

    @property
    def network_class(self) -> type[Network]:
        return ARCHITECTURES[self.architecture]

    @property
    def rule(self) -> StoppingRule:
        return RULES[self.protocol]

    @property
    def schedule(self) -> Schedule:
        return Schedule.parse(self.snapshots)

    @property
    def neuron_count(self) -> int:
        return self.neurons or 2 * self.width

    def split_seed(self, seed: int) -> int:
        return self.rule.split_seed(seed)

    def __getattr__(self, name: str) -> Any:
        """Reached only for a setting of another architecture, or for no setting at all."""
        if name not in declared_settings():
            raise AttributeError(f"there is no setting {name!r}")
        return declared_settings()[name].default

    def __setattr__(self, name: str, value: Any) -> NoReturn:
        raise AttributeError(f"settings are frozen: use settings.replace({name}={value!r})")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Settings) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).items()))

    def __repr__(self) -> str:
        return f"Settings({', '.join(f'{name}={value!r}' for name, value in self.changed().items())})"

    def __reduce__(self) -> tuple[Any, ...]:
        """The architecture travels too, so that a worker can train one that was registered in a notebook."""
        return _unpickled, (self.network_class, self.as_dict())


def _unpickled(network_class: type[Network], values: dict[str, Any]) -> Settings:
    register(network_class)
    return Settings(**values)


def require_whole_number(name: str, value: Any, low: int, high: int) -> int:
    return int(Setting(name, low, "", least=low, most=high).checked(value))


def require_known_keys(given: Mapping[str, Any], known: Iterable[str], place: str) -> None:
    known = sorted(known)
    for key in sorted(given.keys() - set(known)):
        close = get_close_matches(key.lower(), known, n=1)
        hint = f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(known)}"
        raise InputError(f"{place}: unknown key {key!r}; {hint}")
