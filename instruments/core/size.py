"""The size of a network, and the arithmetic that each way of running it takes. Nothing here needs torch."""

from dataclasses import dataclass

STORED_NUMBERS = 140_000_000  # activations that one subject keeps at once; the rest are computed again when needed
EDIT_PAIRS = 8192  # without a split, edits are scored on this many pairs: a share is then known to within 0.006

# Costs are in floating-point operations of a matrix product. Other steps are bound by memory, and count for more.
OPERATIONS_PER_SECOND = 9e10
LOOK_UP = 8  # for a number that is read from a table
WRITE = 50  # for a number that is written to a fresh array
PLAIN_OVERHEAD = 60_000  # for the small steps of attention, for each pair and layer


def worth_compacting(directions: int, channels: int, order: int) -> bool:
    """Whether to keep a site's activations as coordinates along the few directions that they span.

    Changing basis costs about 2 * directions for each number, and each number that it spares costs about 8 * order.
    """
    return directions < channels and directions <= 4 * order


@dataclass(frozen=True)
class Size:
    """A transformer, or with no heads an MLP. `neurons` counts those of one layer."""

    order: int
    width: int
    neurons: int
    heads: int = 4
    layers: int = 1
    folds: bool = True

    @property
    def table_rows(self) -> int:
        """How many rows a fold has for each element: one for each head and side."""
        return 2 * max(self.heads, 1)

    @property
    def fold_operations(self) -> float:
        channels = self.neurons + self.order
        # In a wide transformer, each head's values are taken through the neurons' weights on their own.
        rows = self.heads * self.order if (self.heads - 1) * self.order < self.width else self.order
        products = 2 * self.width * (self.order * self.width + rows * channels) if self.heads else 0
        return products + WRITE * self.table_rows * self.order * channels

    @property
    def folded_pair_operations(self) -> float:
        channels = self.neurons + self.order
        return 2 * self.neurons * self.order + (LOOK_UP * self.table_rows + WRITE) * channels

    @property
    def plain_pair_operations(self) -> float:
        # The last layer has keys and values at three positions, and all else at one. Earlier layers have all at three.
        mlp = (4 * self.width + WRITE) * self.neurons
        last_layer, earlier_layer = 16 * self.width**2 + mlp, 3 * (8 * self.width**2 + mlp)
        unembedding = 2 * self.width * self.order
        return last_layer + (self.layers - 1) * earlier_layer + self.layers * PLAIN_OVERHEAD + unembedding

    def fold_pays(self, pairs: float) -> bool:
        """Whether folding is the cheaper way to run one embedding on this many pairs."""
        if not self.folds or not self.heads:
            return self.folds
        return self.fold_operations + pairs * self.folded_pair_operations < pairs * self.plain_pair_operations

    def pair_seconds(self, pairs: float) -> float:
        """The time for each pair, when one embedding is run on this many."""
        if self.fold_pays(pairs):
            return (self.fold_operations / pairs + self.folded_pair_operations) / OPERATIONS_PER_SECOND
        return self.plain_pair_operations / OPERATIONS_PER_SECOND
