"""One seed on one core: the taped fold, the fused pair stage, the taped gradient of the fold, AdamW."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from model.architectures import build_network
from model.engines.fused.adamw import adamw_step
from model.engines.fused.pair_stage.pairs import FusedPairStage, arrange, losses
from model.engines.fused.tape.recording import Tape
from model.engines.interface import Evaluation
from model.training.progress import Scores
from model.training.run import Run
from model.training.split import Split
from model.weights import named, weight_shapes


class FusedEngine:
    def __init__(self, run: Run, split: Split, labels: NDArray[np.integer]) -> None:
        self._run, self._epoch = run, run.progress.epoch
        self._train, _ = arrange(split.train, labels)
        self._test, positions = arrange(split.test, labels)
        self._is_clean = np.isin(positions, split.clean)

        # Copies in torch's memory are always aligned alike, so no library can choose another summation order.
        state = [torch.tensor(flat) for flat in (run.weights, run.first_moment, run.second_moment)]
        shapes = weight_shapes(run.settings, len(labels))
        leaves = [weight.requires_grad_() for weight in named(state[0], shapes).values()]
        network = build_network(run.settings, dict(zip(shapes, leaves, strict=True)))
        self._pairs = FusedPairStage(network.fold(), run.settings.activation, run.settings.loss)
        self._run_train = self._pairs.prepare(self._train, learn=True)
        self._run_test = self._pairs.prepare(self._test, learn=False)
        with Tape() as self._fold:
            tables = network.fold()
            self._pairs.set_tables(tables)
        outputs, slopes = zip(
            *(
                (table, slope)
                for table, slope in zip(tables, self._pairs.gradient, strict=True)
                if table is not None and table.requires_grad
            ),
            strict=True,
        )
        with Tape() as self._unfold:
            gradients = [x.contiguous() for x in torch.autograd.grad(outputs, leaves, slopes)]
        self._gradients = tuple(gradient.numpy().ravel() for gradient in gradients)
        self._arrays = tuple(flat.numpy() for flat in state)
        self._learnt = False
        self._fold.play()  # recording multiplied with torch, which rounds otherwise than every later step will

    def _learn(self) -> None:
        """One pass over the training pairs serves both an evaluation and the update after it."""
        if not self._learnt:
            self._run_train()
            self._learnt = True

    def advance(self, strides: Sequence[int]) -> Iterator[Evaluation]:
        for stride in strides:
            for _ in range(stride):
                self._learn()
                self._unfold.play()
                self._epoch += 1
                adamw_step(self._run.settings, self._epoch, self._arrays, self._gradients)
                self._fold.play()
                self._learnt = False
            yield Evaluation(lambda _: self._scores(), lambda _: self._arrays[0].copy())

    def _scores(self) -> Scores:
        self._learn()
        self._run_test()
        train, test = self._train, self._test
        right = test.margin > 0
        means = (losses(train), train.margin > 0, losses(test), right, right[self._is_clean])
        return Scores(*(float(values.mean()) for values in means))

    def write_back(self, position: int) -> None:
        """The run takes over the engine's own arrays, since a copy would add a quarter to the peak memory."""
        self._run.weights, self._run.first_moment, self._run.second_moment = self._arrays
