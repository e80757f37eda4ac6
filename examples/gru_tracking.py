"""Train a small GRU on running products, and watch which subgroup holds its errors as it learns.

From the root of the repository: python -m examples.gru_tracking [GROUP] [--steps N] [--seed N]
"""

import click
import torch
from torch import Tensor, nn

from algebra import load_group
from instruments.tracking import track
from model.sequences import draw_words

WIDTH, BATCH, LENGTH, LEARNING_RATE = 64, 64, 16, 3e-3
TEST_WORDS, TEST_LENGTH = 2000, 32  # twice as long as the words that it is trained on
REPORTS = 10


class Tracker(nn.Module):
    def __init__(self, order: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(order, WIDTH)
        self.gru = nn.GRU(WIDTH, WIDTH, batch_first=True)
        self.unembed = nn.Linear(WIDTH, order)

    def forward(self, tokens: Tensor) -> Tensor:
        """[word, position] -> logits [word, position, element]"""
        states, _ = self.gru(self.embed(tokens))
        return self.unembed(states)


@click.command()
@click.argument("name", metavar="GROUP", default="S4")
@click.option("--steps", default=1500, type=click.IntRange(REPORTS))
@click.option("--seed", default=0, type=click.IntRange(0))
def main(name: str, steps: int, seed: int) -> None:
    group = load_group(name)
    torch.manual_seed(seed)
    model = Tracker(group.order)
    optimiser = torch.optim.AdamW(model.parameters(), lr=LEARNING_RATE)
    test = draw_words(group, TEST_WORDS, TEST_LENGTH, seed=0)

    for step in range(1, steps + 1):
        inputs, targets = map(torch.from_numpy, draw_words(group, BATCH, LENGTH, seed=seed * steps + step))
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(inputs).flatten(0, 1), targets.flatten()).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        if step % (steps // REPORTS) == 0:
            with torch.no_grad():
                predictions = model(torch.from_numpy(test.inputs)).argmax(-1)
            click.echo(f"\nAfter {step:,} steps\n{track(group, test.inputs, predictions)}")


if __name__ == "__main__":
    main()
