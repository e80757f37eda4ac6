"""Does this network multiply in this table at all? If not, why not?"""

from dataclasses import replace

import numpy as np

from algebra.verified import InputError, VerifiedGroup, group_from_table
from instruments.core.spectra import Integers
from instruments.core.subject import Subject
from model.network import Network
from model.protocol import Model
from model.training.split import Split

ACCURATE, MEMORISED = 0.9, 0.99
_TRIPLES = 20_000


def predicted_table(network: Model, group: VerifiedGroup) -> Integers:
    subject = Subject(network, group)
    return subject.predict([subject.embedding], subject.all_pairs).reshape(group.table.shape)


def require_right_table(
    network: Model, group: VerifiedGroup, split: Split | None = None, unfinished: bool = False
) -> float:
    """The accuracy on all pairs. An `unfinished` network may be inaccurate, but not because of a wrong table."""
    predicted = predicted_table(network, group)
    right = predicted == group.table
    accuracy, transposed = float(right.mean()), float((predicted == group.table.T).mean())
    scores = f"the network scores {accuracy:.1%} on this table"
    if transposed > max(accuracy + (1 - accuracy) / 2, 0.5):
        raise InputError(f"the table is transposed: {scores}, and {transposed:.1%} with rows and columns exchanged")
    if accuracy < 1 and (other := _other_group(predicted, group, accuracy)):
        raise InputError(f"the table is wrong: {scores}, and {other}. Give the Cayley table that it was trained on")
    if accuracy < 1 and isinstance(network, Network):
        swapped = replace(network, activation="relu" if network.activation == "quadratic" else "quadratic")
        if (better := (predicted_table(swapped, group) == group.table).mean()) > max(accuracy, ACCURATE):
            raise InputError(
                f"the activation is wrong: {scores}, and {better:.1%} with --activation {swapped.activation}"
            )
    if not (unfinished or accuracy >= ACCURATE or (split and right.flat[split.train].mean() >= MEMORISED)):
        raise InputError(
            f"{scores}. Either the table is wrong, or the model has a part that its weights do not show, such as "
            "LayerNorm or GELU, or it has not learnt the task. In the last case, measure it with --unfinished"
        )
    return accuracy


def _other_group(predicted: Integers, group: VerifiedGroup, accuracy: float) -> str | None:
    """Mistakes of a half-trained network spoil associativity. Those of one for another table do not."""
    a, b, c = np.random.default_rng(0).integers(group.order, size=(3, _TRIPLES))
    associative = (predicted[predicted[a, b], c] == predicted[a, predicted[b, c]]).mean()
    distinct = min((np.diff(np.sort(lines)) > 0).mean() for lines in (predicted, predicted.T))
    if min(associative, distinct) <= max(ACCURATE, (1 + accuracy) / 2):
        return None
    try:
        own = group_from_table(predicted)
    except InputError:
        return "its own answers are close to another group's table"
    if own.id and own.id == group.id:
        return f"it multiplies in {own.label} with the tokens in another order"
    return f"its own answers are the table of {own.label}"
