"""Planted circuits do what they say. What the instruments make of them is tested with the instruments."""

import numpy as np
import pytest

from algebra import InputError
from model.planted import coset_circuit, fourier_circuit, irrep_circuit, power_circuit, to_mlp, to_transformer
from model.planted.routes import MARGIN
from tests.helpers import group

CIRCUITS = {
    "irreps": ("Q8", lambda g: irrep_circuit(g, g.min_faithful_blocks)),
    "Fourier": ("C11", lambda g: fourier_circuit(g, [2, 8])),
    "cosets": ("S4", lambda g: coset_circuit(g, [g.subgroups.members[g.subgroups.core_free][-1]])),
    "squaring": ("Q8", lambda g: power_circuit(g, g.min_faithful_blocks, 2)),
}


@pytest.mark.parametrize("route", CIRCUITS)
def test_a_circuit_multiplies_with_a_margin_and_both_networks_have_its_logits(route):
    name, build = CIRCUITS[route]
    found = group(name)
    circuit = build(found)
    logits = np.vstack([circuit.logits(a) for a in range(found.order)])
    assert logits.argmax(1).tolist() == found.table.ravel().tolist()
    runner_up, best = np.sort(logits)[:, -2:].T
    assert (best - runner_up).min() > MARGIN / 2
    for network in (to_mlp(circuit), to_transformer(circuit)):
        assert network.activations().logits.numpy() == pytest.approx(logits, abs=2e-3)


def test_a_fourier_circuit_adds_angles():
    logits = fourier_circuit(group("C11"), [2, 8]).logits(3)
    b, c = np.indices((11, 11))
    waves = sum(np.cos(2 * np.pi * k * (3 + b - c) / 11) for k in (2, 3))
    assert np.corrcoef(logits.ravel(), waves.ravel())[0, 1] > 0.99


def test_routes_that_cannot_name_the_product_are_refused():
    s4 = group("S4")
    attempts = {
        "not a faithful set": lambda: irrep_circuit(s4, [1]),
        "non-trivial core": lambda: coset_circuit(s4, [s4.mask(s4.power(2))]),
        "not cyclic": lambda: fourier_circuit(s4, [1]),
        "the same for every element": lambda: power_circuit(group("V4"), [1, 2], 2),
        "the limit": lambda: coset_circuit(group("A5"), [group("A5").mask([group("A5").identity])]),
    }
    for message, attempt in attempts.items():
        with pytest.raises(InputError, match=message):
            attempt()
