"""Which worker gets which task, on a cluster of threads in this process; and how many workers there are."""

import time
from collections import deque
from types import SimpleNamespace

import pytest
from distributed import Client, get_worker

from algebra import InputError
from irrepscope import Study
from model.settings import Settings
from study.plan import estimate
from study.plan.cells import Cell
from study.running import cluster, tasks, workers
from study.running.jobs import Task, TaskFailed
from study.store.version import code_version
from tests.helpers import group
from tests.study.conftest import TINY

pytestmark = pytest.mark.xdist_group("workers")


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 3, "threads_per_worker": 1, "processes": False, "memory_limit": 0}
    loopback = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with Client(**options, **loopback, host="127.0.0.1", protocol="tcp", set_as_default=False) as client:
        yield client


def _pool(client, monkeypatch, with_gpu=(), version=None, share_one_gpu=False, say=print):
    monkeypatch.setattr(workers, "describe_worker", lambda _: (version or code_version(), _name() in with_gpu))
    return cluster.ClusterPool(client, workers.Workers(client, say, True, share_one_gpu), say)


def _wait_for_answers(known):
    known.refresh()
    while known.undecided:
        time.sleep(0.01)
        known.refresh()


def _name():
    return get_worker().name


def _names_of_workers(pool, on_gpu):
    names = set()

    def job():
        names.add((yield Task(lambda: _name, on_gpu)))

    pool.run(deque(job() for _ in range(12)))
    return names


def test_gpu_tasks_go_only_to_workers_with_a_gpu(client, monkeypatch):
    pool = _pool(client, monkeypatch, with_gpu=[1])
    _wait_for_answers(pool._workers)  # or the first to answer could do every task before the last has answered
    assert _names_of_workers(pool, on_gpu=True) == {1}
    assert _names_of_workers(pool, on_gpu=False) == {0, 1, 2}


def test_one_local_worker_takes_all_gpu_tasks(client, monkeypatch):
    assert len(_names_of_workers(_pool(client, monkeypatch, [0, 1, 2], share_one_gpu=True), on_gpu=True)) == 1


def test_the_wait_for_a_gpu_is_explained(client, monkeypatch):
    def say(line):
        if "none of the 3 workers has a CUDA GPU" in line:
            raise KeyboardInterrupt

    monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        _names_of_workers(_pool(client, monkeypatch, say=say), on_gpu=True)


def test_a_cluster_with_only_other_code_is_refused(client, monkeypatch):
    with pytest.raises(InputError, match=r"no worker can be used: .* has irrepscope 0\.0\.1"):
        _names_of_workers(_pool(client, monkeypatch, version="0.0.1"), on_gpu=False)


def test_an_error_in_a_task_reaches_its_job(client, monkeypatch):
    def job():
        with pytest.raises(TaskFailed, match="ZeroDivisionError"):
            yield Task(lambda: lambda: 1 / 0)
        reached.append((yield Task(lambda: lambda: 2)))

    reached = []
    _pool(client, monkeypatch).run(deque([job()]))
    assert reached == [2]


def test_slices_grow_with_the_number_of_workers():
    pool = cluster.ClusterPool(None, SimpleNamespace(usable=lambda: range(1000)), print)
    pool.own_seconds, pool.tasks_done = 2.0, 10
    assert 1000 * 0.2 < pool.shortest_slice() < 3 * 1000 * 0.2


def test_a_batch_that_lands_on_a_smaller_device_is_cut_down(tmp_path, calls, monkeypatch):
    rooms, sizes, train_slice = iter([3, 1, 3, 3, 3]), [], tasks.train_slice

    def counted(*arguments):
        sizes.append(len((trained := train_slice(*arguments)).runs))
        return trained

    monkeypatch.setattr("model.engines.batched.capacity.batch_capacity", lambda *_: next(rooms))
    monkeypatch.setattr(tasks, "train_slice", counted)
    study = Study(tmp_path)
    study.run("C23", seeds=5, epochs=20, device="cpu-batched", train_only=True, **TINY)
    assert sizes == [1, 1, 1, 2] and [seed.progress.epoch for seed in study.seeds] == [20] * 5


def test_the_default_number_of_workers_fits_the_memory(monkeypatch):
    small, large = (Cell.of(group("64,74"), Settings(width=width), 1) for width in (128, 2048))
    monkeypatch.setattr(estimate, "core_count", lambda: 16)
    monkeypatch.setattr(estimate, "free_bytes", lambda: 16e9)
    assert estimate.default_workers([small]) == 16
    assert 2 <= estimate.default_workers([small, large]) <= 7
