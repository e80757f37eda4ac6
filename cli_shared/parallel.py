"""Independent jobs on several processes, with a progress bar on a terminal."""

import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any

from algebra.errors import InputError


def _start_worker() -> None:
    """Leave Ctrl-C to the parent, and end with it however it ends."""
    from multiprocessing import parent_process
    from threading import Thread

    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=watch, daemon=True).start()


def core_count() -> int:
    return os.process_cpu_count() or 1


def run_jobs[Result](
    function: Callable[[Any], Result], jobs: Sequence[Any], workers: int | None, title: str
) -> list[Result]:
    """The results, in the jobs' order."""
    workers = min(workers or core_count(), len(jobs))
    if workers <= 1:
        return list(_shown(map(function, jobs), len(jobs), title))
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    with ExitStack() as stack:
        pool = ProcessPoolExecutor(workers, initializer=_start_worker)
        stack.callback(pool.shutdown, cancel_futures=True)
        try:
            return list(_shown(pool.map(function, jobs), len(jobs), title))
        except BrokenProcessPool as error:
            raise InputError("a worker was killed, perhaps for memory; the same command continues") from error


def _shown[Result](results: Iterator[Result], count: int, title: str) -> Iterable[Result]:
    if count > 1 and sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import track

        yield from track(results, title, total=count, console=Console(stderr=True), transient=True)
        return
    for done, result in enumerate(results, start=1):
        if count >= 50 and done * 10 // count > (done - 1) * 10 // count:
            print(f"{title}: {done * 100 // count}%", file=sys.stderr)
        yield result
