"""A dask client: of a private cluster on this machine, or of somebody's scheduler."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from typing import Any

import dask
from distributed import Client, LocalCluster
from distributed.comm import get_address_host_port

from algebra.verified import InputError

_LOCAL_SETTINGS: dict[str, Any] = {
    # dask's default hands every large array back to the system, to be faulted in again page by page.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    # dask's own monitoring would take a twentieth of a core from the training.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "60s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # A laptop's sleep is no reason to declare its workers dead.
    "distributed.scheduler.worker-ttl": None,
}


@contextmanager
def local_client(workers: int) -> Iterator[Client]:
    with (
        dask.config.set(_LOCAL_SETTINGS),
        _main_script_hidden(),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            memory_limit=0,
            # Ctrl-C reaches every process of the terminal. It is for this one to act on.
            preload=["import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)\n"],
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@contextmanager
def _main_script_hidden() -> Iterator[None]:
    """Keep new workers from running the user's script, which would start the study again in each of them.

    multiprocessing imports the main module in every process that it spawns, unless its name is `__main__`.
    """
    main = sys.modules["__main__"]
    spec, main.__spec__ = getattr(main, "__spec__", None), ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = spec


def remote_client(address: str) -> Client:
    try:
        get_address_host_port(address)  # a client that fails on its address cannot be closed
        return Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no dask scheduler answers at {address}: {error}") from error
