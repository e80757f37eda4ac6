"""One plain forward pass, with its activations kept by name."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from algebra.verified import GroupLike, InputError, VerifiedGroup, as_group
from model.architectures.network import Network, Site, untouched

PASS_PAIRS = 1024  # in one forward pass, so that only what is kept takes much memory
MOST_BYTES = 4 * 2**30  # of activations kept by one call


class Operands(NamedTuple):
    """Pairs, as two vectors of elements."""

    a: Tensor
    b: Tensor

    @classmethod
    def of(
        cls, order: int, a: ArrayLike | None = None, b: ArrayLike | None = None, pairs: ArrayLike | None = None
    ) -> Operands:
        """From elements a and b, which broadcast; or from positions a * n + b; or, given neither, all pairs."""
        if a is None and b is None:
            positions = torch.arange(order**2) if pairs is None else whole_numbers(pairs, order**2, "pairs").flatten()
            left, right = positions // order, positions % order
        elif a is None or b is None or pairs is not None:
            raise InputError("give both a and b, or else pairs, or else neither for all pairs")
        else:
            left, right = whole_numbers(a, order, "a"), whole_numbers(b, order, "b")
            try:
                left, right = torch.broadcast_tensors(left, right)
            except RuntimeError as error:
                raise InputError(f"a has shape {list(left.shape)} and b has {list(right.shape)}") from error
        if not left.numel():
            raise InputError("no pair is given")
        return cls(left.flatten(), right.flatten())

    def part(self, span: slice) -> Operands:
        return Operands(self.a[span], self.b[span])

    def spans(self) -> list[slice]:
        """The pairs of each forward pass."""
        return [slice(start, start + PASS_PAIRS) for start in range(0, len(self.a), PASS_PAIRS)]


def whole_numbers(values: ArrayLike, count: int, what: str) -> Tensor:
    array = np.asarray(values)
    if array.size and (array.dtype.kind not in "iu" or array.min() < 0 or array.max() >= count):
        raise InputError(f"{what} must be whole numbers from 0 to {count - 1}")
    return torch.from_numpy(array.astype(np.int64))


class Trace(Mapping[str, Tensor]):
    """Activations by the name of their site. The first axis of each is the pair, whose operands are `a` and `b`."""

    def __init__(self, operands: Operands, values: dict[str, Tensor]) -> None:
        self.a, self.b = operands
        self._values = values

    @property
    def logits(self) -> Tensor:
        """[pair, output]"""
        return self["logits"]

    @property
    def answers(self) -> Tensor:
        """[pair]: the element with the highest logit."""
        return self.logits.argmax(-1)

    def accuracy(self, group: GroupLike) -> float:
        """The share of the pairs whose answer is ab."""
        table = group_of_order(group, self.logits.shape[-1]).table
        return float((self.answers.numpy() == table[self.a.numpy(), self.b.numpy()]).mean())

    def __getitem__(self, name: str) -> Tensor:
        if name not in self._values:
            raise KeyError(_no_such_site(name, self._values))
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        layers = dict.fromkeys(found[0] for name in self if (found := re.match(r"blocks\.\d+", name)))
        names = dict.fromkeys(re.sub(r"^blocks\.\d+", "blocks.L", name) if len(layers) > 1 else name for name in self)
        where = f", for L from {len(layers)} layers" if len(layers) > 1 else ""
        return f"<Trace of {len(self.a):,} {'pair' if len(self.a) == 1 else 'pairs'}{where}: {', '.join(names)}>"


def group_of_order(given: GroupLike, order: int) -> VerifiedGroup:
    group = as_group(given)
    if group.order != order:
        raise InputError(f"the network multiplies {order} elements, but {group.label} has {group.order}")
    return group


def _no_such_site(name: str, known: Collection[str]) -> str:
    close = [site for site in known if site.endswith(f".{name}")] or get_close_matches(str(name), known, n=1)
    return f"there is no site {name!r}; " + (f"did you mean {close[0]!r}?" if close else f"try {', '.join(known)}")


def one_pass(network: Network, embedding: Tensor, operands: Operands, edit: Site = untouched) -> dict[str, Tensor]:
    """Every site's value, after `edit` has had its turn there."""
    values = {}

    def site(name: str, value: Tensor) -> Tensor:
        values[name] = edit(name, value)
        return values[name]

    values["logits"] = network.forward(embedding, *operands, site)
    return values


def site_examples(network: Network) -> dict[str, Tensor]:
    """Every site's value on one pair, which shows its name and its shape."""
    return one_pass(network, network.embedding, Operands.of(network.order, 0, 0))


def trace(
    network: Network,
    operands: Operands,
    sites: str | Collection[str] | None,
    run: Callable[[slice], dict[str, Tensor]] | None = None,
) -> Trace:
    """Keep the logits, and the given sites or all. `run` stands in for the intact pass over a span of the pairs."""
    examples, count, embedding = site_examples(network), len(operands.a), network.embedding
    if sites is not None:
        wanted = [sites] if isinstance(sites, str) else list(sites)
        if unknown := [name for name in wanted if name not in examples]:
            raise InputError(_no_such_site(unknown[0], examples))
        examples = {name: examples[name] for name in [*wanted, "logits"]}
    if (size := count * sum(example.nbytes for example in examples.values())) > MOST_BYTES:
        raise InputError(
            f"these activations would take {size / 2**30:.1f} GB, and the limit is {MOST_BYTES // 2**30}: "
            "ask for fewer pairs, or name the sites to keep"
        )
    kept = {name: example.new_empty(count, *example.shape[1:]) for name, example in examples.items()}
    for span in operands.spans():
        values = run(span) if run else one_pass(network, embedding, operands.part(span))
        for name, whole in kept.items():
            whole[span] = values[name]
    return Trace(operands, kept)
