"""The step of a batch: the fold, the pair stage, the gradient and AdamW, which on a GPU make one CUDA graph."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.optim.adamw import adamw

from model.architectures import build_network
from model.engines.autograd import LOSSES, is_right
from model.engines.interface import Evaluation
from model.settings import ADAM_EPSILON
from model.training.progress import Scores
from model.training.run import Run
from model.training.split import Split
from model.weights import Flat, named, weight_shapes


class BatchedEngine:
    """Each step runs the whole table, and masks pick out each seed's own training and test pairs."""

    def __init__(
        self, runs: Sequence[Run], splits: Sequence[Split], labels: NDArray[np.integer], device: torch.device
    ) -> None:
        self._runs, self._settings = runs, runs[0].settings
        self._shapes = weight_shapes(self._settings, len(labels))
        states = [(run.weights, run.first_moment, run.second_moment) for run in runs]
        self._state = torch.tensor(np.stack(states, axis=1), device=device)  # [3, seed, parameter]
        self._epochs = torch.tensor([run.progress.epoch for run in runs], dtype=torch.float32, device=device)
        self._gradient = torch.zeros_like(self._state[0])

        members = np.zeros((3, len(runs), labels.size), dtype=np.float32)  # [train | test | clean, seed, pair]
        for seed, split in enumerate(splits):
            for part, positions in enumerate((split.train, split.test, split.clean)):
                members[part, seed, positions] = 1
        self._members = torch.tensor(members, device=device)
        self._sizes = self._members.sum(-1)
        self._answers = torch.tensor(labels.ravel(), dtype=torch.int64, device=device).repeat(len(runs))
        self._shares = self._members[0] / self._sizes[0, :, None]  # each pair's weight in its seed's loss
        # What the current weights do: [seed, pair].
        self._loss, self._right = torch.zeros_like(self._members[:2])

        self._learn()
        self._graph = self._captured(device) if device.type == "cuda" else None

    def _learn(self) -> None:
        weights = {name: x.detach().requires_grad_() for name, x in named(self._state[0], self._shapes).items()}
        logits = build_network(self._settings, weights).run().logits.flatten(0, 1)
        with torch.no_grad():
            self._right.copy_(is_right(logits, self._answers).view_as(self._right))
        loss = LOSSES[self._settings.loss](logits, self._answers).view_as(self._loss)
        del logits  # the largest tensors are one for each pair and output, so none is kept longer than needed
        gradients = torch.autograd.grad(loss, list(weights.values()), self._shares)
        torch.cat([gradient.flatten(1) for gradient in gradients], dim=1, out=self._gradient)
        self._loss.copy_(loss.detach())

    def _eager_step(self) -> None:
        # To the optimiser each seed is a tensor of its own, since seeds may be at different epochs.
        weights, first, second = (list(rows) for rows in self._state)
        adamw(
            weights,
            list(self._gradient),
            first,
            second,
            [],
            list(self._epochs),
            fused=True,
            amsgrad=False,
            beta1=self._settings.beta1,
            beta2=self._settings.beta2,
            lr=self._settings.learning_rate,
            weight_decay=self._settings.weight_decay,
            eps=ADAM_EPSILON,
            maximize=False,
        )
        self._learn()

    def _captured(self, device: torch.device) -> torch.cuda.CUDAGraph:
        """The step as a CUDA graph. Capture needs warm-up steps on a side stream, which are then undone."""
        state, epochs = self._state.clone(), self._epochs.clone()
        stream, graph = _side_stream(device), torch.cuda.CUDAGraph()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(3):
                self._eager_step()
        torch.cuda.current_stream().wait_stream(stream)
        self._state.copy_(state)
        self._epochs.copy_(epochs)
        self._learn()
        with torch.cuda.graph(graph, stream=stream):
            self._eager_step()
        return graph

    def _scores(self) -> Tensor:
        loss, accuracy = ((x * self._members).sum(-1).double() / self._sizes for x in (self._loss, self._right))
        return torch.stack([loss[0], accuracy[0], loss[1], accuracy[1], accuracy[2]], dim=-1)

    def advance(self, strides: Sequence[int]) -> Iterator[Evaluation]:
        """The host waits for the device once, after the last stride."""
        step = self._eager_step if self._graph is None else self._graph.replay
        scores, weights = [], []
        for stride in strides:
            for _ in range(stride):
                step()
            scores.append(self._scores())
            weights.append(self._state[0].clone())
        for rows, kept in zip(torch.stack(scores).tolist(), weights, strict=True):
            yield _evaluation(rows, kept)

    def write_back(self, position: int) -> None:
        run = self._runs[position]
        run.weights, run.first_moment, run.second_moment = self._state[:, position].to("cpu", copy=True).numpy()


@cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    """One for the life of the process, because torch keeps a cuBLAS workspace for each stream that has multiplied."""
    return torch.cuda.Stream(device)


def _evaluation(scores: list[list[float]], weights: Tensor) -> Evaluation:
    def copy_weights(run: int) -> Flat:
        return weights[run].to("cpu", copy=True, non_blocking=True).numpy()

    return Evaluation(lambda run: Scores(*scores[run]), copy_weights)
