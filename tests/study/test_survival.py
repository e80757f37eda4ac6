"""Real processes, killed in mid-run. The weights must be those of an unbroken run."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from functools import cache

import psutil
import pytest

from model.settings import Settings
from model.training.checkpoints import encode_weights
from model.training.loop import advance
from model.training.run import Run
from tests.helpers import ROOT, group, invoke_json

pytestmark = [pytest.mark.skipif(os.name != "posix", reason="needs signals"), pytest.mark.xdist_group("survival")]

SETTINGS = Settings(width=16, epochs=12_000)
# The command itself, with slices short enough for a run of a few seconds to be saved many times.
COMMAND = (
    "import study.running.campaign as campaign, study.cli\n"
    "campaign.FIRST_SLICE = campaign.SHORTEST_SLICE = campaign.LONGEST_SLICE = 0.15\n"
    "study.cli.main()"
)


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
        (weights,) = path.glob("*.safetensors")
        assert weights.read_bytes() == _unbroken(seed)


def test_ctrl_c_and_kill(start, tmp_path):
    process = _run(start, tmp_path, "--workers", 2)
    _wait(lambda: list(tmp_path.rglob("resume.safetensors")))
    family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    listening = [x.laddr.ip for member in family for x in member.net_connections() if x.status == psutil.CONN_LISTEN]
    assert set(listening) == {"127.0.0.1"}
    os.killpg(process.pid, signal.SIGINT)
    _, errors = process.communicate(timeout=60)
    assert process.returncode == 130 and "Traceback" not in errors, errors
    assert invoke_json("status", tmp_path)["cells"][0]["paused"] >= 1

    saved, process = _epochs(tmp_path), _run(start, tmp_path, "--workers", 1)
    _wait(lambda: _epochs(tmp_path) != saved)
    assert sum(_epochs(tmp_path)) > sum(saved)  # it went on from the saved state
    workers = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    _wait(lambda: not any(x.is_running() and x.status() != psutil.STATUS_ZOMBIE for x in workers))
    _finishes_unbroken(_run(start, tmp_path), tmp_path)


def test_a_local_worker_is_replaced(start, tmp_path):
    process = _run(start, tmp_path, "--workers", 1)
    _wait(lambda: _epochs(tmp_path))
    max(psutil.Process(process.pid).children(), key=lambda child: child.memory_info().rss).kill()
    _finishes_unbroken(process, tmp_path)


def test_a_real_scheduler_loses_one_of_its_two_workers(start, tmp_path):
    address, local = (
        tmp_path / "scheduler.json",
        ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"),
    )
    start(
        "-m",
        "distributed.cli.dask_scheduler",
        *local,
        "--port",
        0,
        "--scheduler-file",
        address,
        stderr=subprocess.DEVNULL,
    )
    _wait(lambda: address.exists() and address.read_text().endswith("}"))
    scheduler = json.loads(address.read_text())["address"]
    command = ("-m", "distributed.cli.dask_worker", scheduler, *local, "--nthreads", 1, "--no-nanny")
    workers = [start(*command, stderr=subprocess.DEVNULL) for _ in range(2)]
    process = _run(start, tmp_path / "out", "--scheduler", scheduler)
    _wait(lambda: len(_epochs(tmp_path / "out")) == 2)
    workers[0].kill()
    assert min(_epochs(tmp_path / "out")) < SETTINGS.epochs
    _finishes_unbroken(process, tmp_path / "out")
