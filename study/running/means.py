"""Where a command's work runs."""

from dataclasses import dataclass

from algebra.verified import InputError
from model.settings import require_whole_number

BATCHING_DEVICES = ("cuda", "cpu-batched")
DEVICES = ("cpu", *BATCHING_DEVICES, "cpu-autograd")
MOST_WORKERS = 1024


@dataclass(frozen=True)
class Means:
    workers: int | None = None
    scheduler: str | None = None
    device: str = "cpu"

    def __post_init__(self) -> None:
        if self.workers is not None:
            require_whole_number("workers", self.workers, 1, MOST_WORKERS)
        if self.device not in DEVICES:
            raise InputError(f"the device must be one of {', '.join(DEVICES)}, not {self.device!r}")
        if self.device == "cuda" and not self.scheduler:
            from model.training.loop import torch_device

            torch_device(self.device)
