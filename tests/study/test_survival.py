"""Real processes, killed in mid-run. The weights must be those of an unbroken run."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from functools import cache
from subprocess import DEVNULL

import psutil
import pytest

from model.settings import Settings
from model.training.checkpoints import encode_weights
from model.training.loop import advance
from model.training.run import Run
from tests.helpers import ROOT, group, invoke_json

pytestmark = [pytest.mark.skipif(os.name != "posix", reason="needs signals"), pytest.mark.xdist_group("survival")]

SETTINGS = Settings(width=16, epochs=800)
# The command itself, with slices of no time. Each is then 20 epochs, so a seed is saved 40 times on any processor.
COMMAND = (
    "import study.running.training as training, study.cli\n"
    "training.FIRST_SLICE = training.SHORTEST_SLICE = training.LONGEST_SLICE = 0\n"
    "import study.running.cluster as cluster\n"
    "cluster.PATIENCE_SECONDS = cluster.LOOK_SECONDS = 0.2\n"
    "cluster.ClusterPool.shortest_slice = lambda pool: 0\n"
    "study.cli.main()"
)
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@cache
def _unbroken(seed):
    run = Run.start(SETTINGS, group("SL(2,3)"), seed)
    advance(group("SL(2,3)"), [run])
    return encode_weights(SETTINGS, 24, run.weights if run.analysed is None else run.analysed)


@pytest.fixture
def start():
    """Start a process in a session of its own, and end all that it started when the test ends."""

    def end(process):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()

    def started(*arguments, stderr=subprocess.PIPE):
        process = subprocess.Popen(
            [sys.executable, *map(str, arguments)], cwd=ROOT, stderr=stderr, text=True, start_new_session=True
        )
        stack.callback(end, process)
        return process

    with ExitStack() as stack:
        yield started


def _run(start, folder, *options):
    settings = ("--width", SETTINGS.width, "--epochs", SETTINGS.epochs, "--seeds", 2)
    return start("-c", COMMAND, "run", "SL(2,3)", *settings, "--out", folder, "--train-only", *options)


def _epochs(folder):
    return [
        json.loads(path.read_text())["progress"]["epoch"] for path in sorted(folder.glob("cells/*/*/manifest.json"))
    ]


def _wait(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def _finishes_unbroken(process, folder):
    _, errors = process.communicate(timeout=180)
    assert process.returncode == 0 and "Traceback" not in errors, errors
    for seed, path in enumerate(sorted(folder.glob("cells/*/seed-*"))):
        (weights,) = set(path.glob("*.safetensors")) - {path / "resume.safetensors"}
        assert weights.read_bytes() == _unbroken(seed)


def test_ctrl_c_and_kill(start, tmp_path):
    process = _run(start, tmp_path, "--workers", 2)
    _wait(lambda: max(_epochs(tmp_path), default=0) >= 100)
    family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    listening = [x.laddr.ip for member in family for x in member.net_connections() if x.status == psutil.CONN_LISTEN]
    assert set(listening) == {"127.0.0.1"}
    os.killpg(process.pid, signal.SIGINT)
    _, errors = process.communicate(timeout=60)
    assert process.returncode == 130 and "Traceback" not in errors, errors
    assert invoke_json("status", tmp_path)["cells"][0]["paused"] >= 1

    saved, process = _epochs(tmp_path), _run(start, tmp_path, "--workers", 2)
    _wait(lambda: max(_epochs(tmp_path)) != max(saved))
    assert max(_epochs(tmp_path)) > max(saved)  # it went on from the saved state
    workers = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    _wait(lambda: not any(x.is_running() and x.status() != psutil.STATUS_ZOMBIE for x in workers))
    _finishes_unbroken(_run(start, tmp_path, "--workers", 1), tmp_path)


def test_local_workers_are_replaced(start, tmp_path):
    process = _run(start, tmp_path, "--workers", 2)
    _wait(lambda: sum(_epochs(tmp_path)))
    workers = [child for child in psutil.Process(process.pid).children() if "spawn_main" in " ".join(child.cmdline())]
    assert len(workers) == 2
    for worker in workers:
        worker.kill()
    _finishes_unbroken(process, tmp_path)


def _scheduler(start, folder):
    file = folder / "scheduler.json"
    start("-m", "distributed.cli.dask_scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", file, stderr=DEVNULL)
    _wait(lambda: file.exists() and file.read_text().endswith("}"))
    return json.loads(file.read_text())["address"]


def _worker(start, scheduler, *options, before="pass"):
    code = f"{before}\nfrom distributed.cli.dask_worker import main\nmain()"
    return start("-c", code, scheduler, *LOOPBACK, "--nthreads", 1, "--no-nanny", *options, stderr=DEVNULL)


def _says(process, words):
    for line in process.stderr:
        if words in line:
            return line
    pytest.fail(f"the command ended without saying {words!r}")


def test_a_real_cluster_whose_workers_come_and_go(start, tmp_path):
    scheduler, out = _scheduler(start, tmp_path), tmp_path / "out"
    process = _run(start, out, "--scheduler", scheduler)
    _says(process, "has no worker")

    _worker(start, scheduler, "--memory-limit", "20MB")
    assert "memory limit of 0.02 GB" in _says(process, "paused")

    stale = "import study.store.version as version; version.code_version = lambda: '0.0.1+stale'"
    _worker(start, scheduler, before=stale)
    assert "gets no work" in _says(process, "0.0.1+stale")
    assert not sum(_epochs(out))

    first = _worker(start, scheduler, "--memory-limit", 0)
    _wait(lambda: sum(_epochs(out)))
    first.kill()
    assert max(_epochs(out)) < SETTINGS.epochs
    _worker(start, scheduler, "--memory-limit", 0)
    _finishes_unbroken(process, out)
    assert "stale" not in "".join(path.read_text() for path in out.rglob("manifest.json"))
