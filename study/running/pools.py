"""Choosing where a command's tasks run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from study.running.jobs import Pool, ThisProcess


@contextmanager
def open_pool(workers: int, scheduler: str | None, need_gpu: bool, say: Callable[[str], object]) -> Iterator[Pool]:
    """The scheduler's workers, or else that many of this machine's processes."""
    if workers == 1 and not scheduler:
        yield ThisProcess()
        return
    from study.running.cluster import ClusterPool
    from study.running.connection import local_client, remote_client
    from study.running.workers import Workers

    with remote_client(scheduler) if scheduler else local_client(workers) as client:
        # The processes of a local cluster would share one GPU, so only the first of them uses it.
        yield ClusterPool(client, Workers(client, say, need_gpu, share_one_gpu=not scheduler), say)
