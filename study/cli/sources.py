"""The argument and options with which `inspect` and `explain` name a model."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from cli_shared.commands import FILE
from model.architectures.nonlinearities import NONLINEARITIES


def _choice(*names: str) -> click.Choice[str]:
    return click.Choice(names, case_sensitive=False)


_PARAMETERS = (
    click.argument("path", metavar="SOURCE", type=click.Path(exists=True, path_type=Path)),
    click.option(
        "--group",
        metavar="GROUP",
        help="The group, or the table that the model was trained on.  [default: recovered from its answers]",
    ),
    click.option(
        "--activation",
        type=_choice(*NONLINEARITIES),
        help="The neurons' function. Needed unless the file records it.",
    ),
    click.option("--train-pairs", type=FILE, metavar="FILE", help="The training pairs a,b, as CSV, JSON or NumPy."),
    click.option("--split-seed", type=click.IntRange(0), metavar="N", help="Or: our own split, drawn from this seed."),
    click.option("--train-fraction", type=float, metavar="X", help="The share of pairs that this split trains on."),
    click.option("--unfinished", is_flag=True, help="Read the model even if it has not learnt the task."),
    click.option("--tokens", metavar="TEXT", help='A transformer\'s input, such as "a 14 b 13".'),
    click.option("--heads", type=click.IntRange(1), metavar="N", help="Its heads, if the weights do not show them."),
    click.option("--attention", type=_choice("softmax", "constant"), help="Its kind of attention."),
    click.option("--attention-scale", type=float, metavar="X", help="What it divides attention scores by."),
    click.option("--norm", type=_choice("none", "layer"), help="Whether it has a LayerNorm without weights."),
)


def source_options[Command: Callable[..., Any]](command: Command) -> Command:
    """Give a command SOURCE and its options, as the keywords of `open_source`."""
    for parameter in reversed(_PARAMETERS):
        command = parameter(command)
    return command
