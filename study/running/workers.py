"""Which of a cluster's workers may be given work, and why the others may not."""

import operator
import pkgutil
from collections.abc import Callable
from typing import Any

from distributed import Client, Future

from algebra.verified import InputError
from study.store.version import code_version


def describe_worker(look_for_gpu: bool) -> tuple[str, bool]:
    """Run on a worker: its code version, and whether it has a GPU."""
    version = code_version()
    if not look_for_gpu:
        return version, False
    import torch

    return version, torch.cuda.is_available()


class Workers:
    """Each new worker is asked for its code version, and is used only if that is ours."""

    def __init__(self, client: Client, say: Callable[[str], object], need_gpu: bool, share_one_gpu: bool) -> None:
        self._client, self._say = client, say
        self._need_gpu, self._share_one_gpu = need_gpu, share_one_gpu
        self._connected: dict[str, dict[str, Any]] = {}  # what the scheduler says of each, by address
        self._asked: dict[str, Future] = {}
        self._has_gpu: dict[str, bool] = {}  # of those that were admitted
        self._refused: dict[str, str] = {}  # with the reason

    def refresh(self) -> None:
        self._connected = self._client.scheduler_info(n_workers=-1)["workers"]
        for known in (self._asked, self._has_gpu, self._refused):
            for address in known.keys() - self._connected.keys():
                del known[address]
        for address in self._connected.keys() - {*self._asked, *self._has_gpu, *self._refused}:
            self._asked[address] = self._ask(address)
        for address in [address for address, answer in self._asked.items() if answer.done()]:
            self._judge(address, self._asked.pop(address))
        if self._refused and self._refused.keys() == self._connected.keys():
            address, reason = next(iter(self._refused.items()))
            raise InputError(f"no worker can be used: {address} {reason}. Install the same irrepscope everywhere")

    def _ask(self, address: str) -> Future:
        # By name, so that a worker without this irrepscope fails in the task, and not while reading it.
        options = {"workers": [address], "pure": False}
        describe = self._client.submit(pkgutil.resolve_name, f"{__name__}:describe_worker", **options)
        return self._client.submit(operator.call, describe, self._need_gpu, **options)

    def _judge(self, address: str, answer: Future) -> None:
        if answer.status == "error":
            reason = f"cannot load this irrepscope ({answer.exception()})"
        elif answer.status != "finished":
            return  # it is leaving, or will be asked again
        else:
            version, has_gpu = answer.result()
            if version == code_version():
                self._has_gpu[address] = has_gpu
                return
            reason = f"has irrepscope {version}, and this command has {code_version()}"
        self._refused[address] = reason
        self._say(f"The worker at {address} {reason}, so it gets no work.")

    def doubt(self, address: str) -> None:
        """Give a worker nothing more until it has answered again."""
        self._has_gpu.pop(address, None)

    @property
    def undecided(self) -> bool:
        return bool(self._asked)

    def usable(self, on_gpu: bool = False) -> list[str]:
        running = [address for address in self._has_gpu if self._connected[address]["status"] == "running"]
        if not on_gpu:
            return running
        with_gpu = [address for address in running if self._has_gpu[address]]
        return with_gpu[:1] if self._share_one_gpu else with_gpu

    def has_dropped_its_task(self, address: str) -> bool:
        """Has it gone, or paused with nothing under way?"""
        if address not in self._connected:
            return True
        worker = self._connected[address]
        return worker["status"] == "paused" and not worker["metrics"].get("task_counts", {}).get("executing")

    def why_none_is_usable(self) -> str:
        paused = [worker for worker in self._connected.values() if worker["status"] == "paused"]
        if paused:
            return (
                f"{len(paused)} of {len(self._connected)} workers are paused near their memory limit of "
                f"{paused[0]['memory_limit'] / 1e9:.2g} GB. Start workers with a higher --memory-limit"
            )
        if self._asked:
            return "the workers have not answered yet, perhaps because they are busy with other work"
        if self._has_gpu and self._need_gpu:
            return f"none of the {len(self._has_gpu)} workers has a CUDA GPU. Start one that has"
        return f"the scheduler at {self._client.scheduler.address} has no worker"
