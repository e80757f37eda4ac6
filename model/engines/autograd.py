"""Any architecture, from its plain forward pass: autograd and torch's own AdamW. The fast engines are held to this."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import cross_entropy, softplus
from torch.optim.adamw import adamw

from model.architectures import build_network
from model.architectures.network import untouched
from model.engines.interface import Evaluation
from model.settings import ADAM_EPSILON
from model.training.progress import Scores
from model.training.run import Run
from model.training.split import Split
from model.weights import named, weight_shapes

# Pairs in one forward pass. On a processor their activations should stay in cache; a GPU needs enough to fill it.
PASS_PAIRS = {"cpu": 512, "cuda": 32_768}


def exact_loss(logits: Tensor, answers: Tensor) -> Tensor:
    """Cross-entropy whose gradient for the right class is minus the sum of the others', so never rounds to zero."""
    return softplus(_rivals(logits, answers).logsumexp(-1) - _right_logit(logits, answers))


def float32_loss(logits: Tensor, answers: Tensor) -> Tensor:
    """PyTorch's own. Its gradient for the right class is p - 1, which is zero once p is within 6e-8 of 1."""
    return cross_entropy(logits, answers, reduction="none")


LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {"exact": exact_loss, "float32": float32_loss}


def is_right(logits: Tensor, answers: Tensor) -> Tensor:
    """Does the right class beat every other?"""
    return _right_logit(logits, answers) > _rivals(logits, answers).amax(-1)


def _right_logit(logits: Tensor, answers: Tensor) -> Tensor:
    return logits.gather(-1, answers[:, None])[:, 0]


def _rivals(logits: Tensor, answers: Tensor) -> Tensor:
    return logits.scatter(-1, answers[:, None], -torch.inf)


class AutogradEngine:
    """One seed, on a processor or a GPU."""

    def __init__(self, run: Run, split: Split, labels: NDArray[np.integer], device: torch.device) -> None:
        self._run, self._order, self._pass_pairs = run, len(labels), PASS_PAIRS[device.type]
        self._labels = torch.tensor(labels.ravel(), dtype=torch.int64, device=device)
        self._train, self._test = (torch.tensor(pairs, device=device) for pairs in (split.train, split.test))
        self._is_clean = torch.tensor(np.isin(split.test, split.clean), device=device)

        self._state = [torch.tensor(x, device=device) for x in (run.weights, run.first_moment, run.second_moment)]
        self._epoch = torch.tensor(run.progress.epoch, dtype=torch.float32, device=device)
        self._gradient = torch.zeros_like(self._state[0])
        # The network's weights and their gradients are views of the flat vectors that the optimiser sees.
        shapes = weight_shapes(run.settings, self._order)
        weights = named(self._state[0], shapes)
        for name, gradient in named(self._gradient, shapes).items():
            weights[name].requires_grad_().grad = gradient
        self._network = build_network(run.settings, weights)
        self._on_train = self._learn()

    def _pass(self, pairs: Tensor) -> tuple[Tensor, Tensor]:
        """Each pair's loss, and whether its answer is right."""
        network, answers = self._network, self._labels[pairs]
        logits = network.forward(network.embedding, pairs // self._order, pairs % self._order, untouched)
        with torch.no_grad():
            right = is_right(logits, answers)
        return LOSSES[self._run.settings.loss](logits, answers), right

    def _learn(self) -> tuple[Tensor, Tensor]:
        """One pass over the training pairs serves both an evaluation and the update after it."""
        self._gradient.zero_()
        losses, rights = [], []
        for pairs in self._train.split(self._pass_pairs):
            with torch.enable_grad():
                loss, right = self._pass(pairs)
                (loss.sum() / len(self._train)).backward()
            losses.append(loss.detach())
            rights.append(right)
        return torch.cat(losses), torch.cat(rights)

    def _update(self) -> None:
        weights, first, second = self._state
        settings = self._run.settings
        adamw(
            [weights],
            [self._gradient],
            [first],
            [second],
            [],
            [self._epoch],
            fused=True,
            amsgrad=False,
            beta1=settings.beta1,
            beta2=settings.beta2,
            lr=settings.learning_rate,
            weight_decay=settings.weight_decay,
            eps=ADAM_EPSILON,
            maximize=False,
        )

    def advance(self, strides: Sequence[int]) -> Iterator[Evaluation]:
        for stride in strides:
            for _ in range(stride):
                self._update()
                self._on_train = self._learn()
            yield Evaluation(lambda _: self._scores(), lambda _: _copied(self._state[0]))

    @torch.no_grad()
    def _scores(self) -> Scores:
        losses, rights = zip(*map(self._pass, self._test.split(self._pass_pairs)), strict=True)
        test_loss, test_right = torch.cat(losses), torch.cat(rights)
        by_pair = (*self._on_train, test_loss, test_right, test_right[self._is_clean])
        return Scores(*(values.double().mean().item() for values in by_pair))

    def write_back(self, position: int) -> None:
        self._run.weights, self._run.first_moment, self._run.second_moment = map(_copied, self._state)


def _copied(flat: Tensor) -> NDArray[np.float32]:
    return flat.to("cpu", copy=True).numpy()
