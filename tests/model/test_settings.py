import pickle
import subprocess
import sys

import numpy as np
import pytest

from algebra import InputError
from model.settings import Settings, applies, declared_settings
from tests.helpers import ROOT

# All that the first release stored, at its defaults. These must never change.
FORMAT_1 = {
    **{"architecture": "transformer", "width": 128, "heads": 4, "neurons": 0, "activation": "relu"},
    **{"embedding": "shared", "protocol": "default", "epochs": 60_000, "settle": 5_000, "train_fraction": 0.8},
    **{"learning_rate": 0.001, "weight_decay": 1.0, "beta1": 0.9, "beta2": 0.98},
}
BEFORE_THEY_EXISTED = {"layers": 1, "norm": "none", "loss": "exact", "snapshots": "x2"}


def test_stored_settings_keep_their_meaning():
    published = Settings.from_stored(FORMAT_1 | {"protocol": "published"}).as_dict()
    assert published | {"embedding": "shared"} == FORMAT_1 | BEFORE_THEY_EXISTED | {"protocol": "published"}
    assert Settings.from_stored(FORMAT_1) == Settings()
    assert Settings.from_stored(FORMAT_1 | {"architecture": "mlp", "heads": 8}) == Settings(architecture="mlp")
    with pytest.raises(InputError, match="dropout"):
        Settings.from_stored(FORMAT_1 | {"dropout": 0.1})


def test_the_loss_follows_the_protocol_unless_it_is_given():
    assert Settings().replace(protocol="published").loss == Settings(protocol="published").loss == "float32"
    assert Settings(protocol="published").changed() == {"protocol": "published"}
    exact = Settings(protocol="published", loss="exact")
    assert exact.replace(epochs=9).changed() == {"protocol": "published", "epochs": 9, "loss": "exact"}


def test_equal_settings_have_one_spelling():
    typed = Settings(activation=" GELU", width=np.int64(8), neurons=16, weight_decay=2, snapshots="Every 50")
    plain = Settings(snapshots=50, weight_decay=2.0, width=8, activation="gelu")
    assert typed == plain == pickle.loads(pickle.dumps(typed)) == Settings.from_stored(typed.as_dict()) != Settings()
    assert hash(typed) == hash(plain)
    assert repr(typed) == "Settings(width=8, activation='gelu', weight_decay=2.0, snapshots='50')"
    with pytest.raises(AttributeError, match="frozen"):
        typed.width = 4


def test_each_architecture_has_its_own_settings():
    assert [name for name in declared_settings() if not applies(name, "mlp")] == ["heads", "layers", "norm"]
    mlp = Settings(heads=8, width=16).replace(architecture="mlp")
    assert (mlp.changed(), mlp.heads, "heads" in mlp.as_dict()) == ({"architecture": "mlp", "width": 16}, 4, False)


@pytest.mark.parametrize(
    "wrong",
    [
        *({"width": x} for x in (30, True, 32.0, "32", [32], 4096)),
        *({"learning_rate": x} for x in (float("nan"), float("inf"), 0)),
        *({"snapshots": x} for x in ("x1", 0, "often", 1, True)),
        {"epochs": 0},
        {"beta2": 1},
        {"activation": "tanh"},
        {"architecture": "rnn"},
        {"embedding": "separate"},
        {"layers": 2, "architecture": "mlp"},
        {"widht": 8},
    ],
    ids=str,
)
def test_bad_settings_are_named(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        Settings(**wrong)


def test_limits_are_reached_and_stated():
    assert Settings(width=2048, weight_decay=0, snapshots=12).neuron_count == 4096
    assert Settings(snapshots="x1.01").schedule.epochs(22) == [0, 20, 21, 22]
    for wrong, allowed in [
        ({"heads": 33}, "a whole number from 1 to 32, not 33"),
        ({"beta1": -0.1}, "a number that is at least 0 and below 1, not -0.1"),
        ({"norm": "rms"}, "'none' or 'layer', not 'rms'"),
    ]:
        with pytest.raises(InputError, match=allowed):
            Settings(**wrong)
    assert not hasattr(Settings(), "widht")


def test_declarations_and_stored_runs_need_no_torch():
    code = "import sys, model.training.checkpoints; sys.exit(bool({'torch', 'scipy', 'numba'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)
