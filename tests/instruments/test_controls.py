"""Every calibrated instrument finds what was planted, and nothing where nothing was."""

import json
import re
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
import torch

from algebra import InputError
from instruments.embedding.ablation import block_ablation
from instruments.embedding.power_maps import power_maps
from instruments.embedding.quotients import quotient_coordinates
from instruments.neurons.ablation import subgroup_ablation
from instruments.neurons.accounts import accounts
from instruments.neurons.cosets import coset_concentration
from instruments.neurons.purity import neuron_purity
from instruments.occupancy import occupied_set
from instruments.product.fourier import key_losses
from instruments.product.share import product_share
from instruments.published.ablation import published_ablation
from model.architectures import Transformer
from model.architectures.transformer import W_E, W_U
from model.planted import coset_circuit, fourier_circuit, irrep_circuit, power_circuit, to_mlp, to_transformer
from model.planted.controls import CONTROLS, untrained
from study.calibration import ROWS, STORED, read_control
from tests.helpers import group
from tests.instruments.helpers import measure_fixed

pytestmark = pytest.mark.xdist_group("controls")

NULLS = ["untrained", "shuffled labels"]
PLANTED = ["Fourier", "real irreps", "complex irrep", "quaternionic irrep", "cosets"]

control = cache(lambda name: CONTROLS[name]())
values = cache(lambda name: read_control(control(name))["values"])


@pytest.mark.parametrize("name", NULLS)
def test_nothing_is_found_where_nothing_is(name):
    found = values(name)
    assert found["accuracy"] < 0.06 and found["occupancy_tv"] < 0.15
    assert found["occupied_rank"] > 0.85 * control(name).group.order and not found["nearer_minimal"]
    assert abs(found["ablation_excess"]) < 0.03
    assert (
        found["quotient_order"] > 2 and abs(found["quotient_sufficiency_excess"]) < 0.04 + 3 * found["quotient_noise"]
    )
    assert found["readout_r2_characters"] < 0.01 and abs(found["power_2_carried_excess"]) < 0.04
    assert found["restricted_loss"] > 3 and found["account_neither"] > 0.95
    for measure, null in [
        *((f"product_share_{site}", f"product_null_{site}") for site in ("post", "logits")),
        *(("neuron_purity", "neuron_purity_null"), ("neuron_rank_one", "neuron_rank_one_null")),
        ("coset_concentration", "coset_concentration_same_block"),
    ]:
        assert found[measure] == pytest.approx(found[null], abs=0.06), measure
    assert not {"occupied_retention", "minimal_blocks", "ablation_margin_lost"} & found.keys()


def test_the_published_occupancy_is_fooled_by_an_untrained_network():
    assert values("untrained")["published.occupancy_tv"] > 0.9


@pytest.mark.parametrize("name", PLANTED)
def test_the_planted_answer_is_found(name):
    found = values(name)
    assert found["accuracy"] == found["occupied_retention"] == found["minimal_retention"] == 1
    assert found["planted_blocks"] == found["occupied_blocks"] == found["recovered_blocks"] == found["key_irreps"]
    assert found["occupied_faithful"] and found["occupied_retention_random"] < 0.7
    assert found["occupancy_tv"] == pytest.approx(
        1 - found["occupied_rank"] / (control(name).group.order - 1), abs=1e-4
    )
    assert found["occupied_real_dim"] <= found["effective_dim"] + 1e-3 <= found["occupied_rank"] + 2e-3
    assert found["product_share_post"] == pytest.approx(found["product_shared_index_post"], abs=0.02)
    assert min(found["product_share_logits"], found["product_share_logits_heldout"]) > 0.98
    assert "product_share_pre" not in found  # the network is additive there
    assert found["readout_r2_characters"] > 0.98 and found["readout_gain_over_characters"] < 0.005
    assert found["ablation_margin_lost"] > 0.25
    assert found["restricted_loss"] < 0.01 < 1 < found["excluded_loss"]
    assert min(found["neuron_purity"], found.get("neuron_rank_one", 1)) > 0.99


def test_the_published_product_test_misses_every_planted_product():
    assert [values(name)["published.product_credited"] for name in PLANTED[1:]] == [0, 0, 0, 0]


@pytest.mark.parametrize("name", [x for x in CONTROLS if x != "shuffled labels"])  # training differs by processor
def test_the_stored_calibration_is_what_the_instruments_read(name):
    stored = json.loads(STORED.read_bytes())[name]["values"]
    # Draws and planted frames depend on which basis the machine's LAPACK picks within a block.
    drawn = re.compile("rank_one_null|coset|published.(ablation|retention|product_r2)|retention_random|quotient")
    assert stored.keys() == values(name).keys() & set(ROWS)
    for measure, value in stored.items():
        if not measure.endswith(("carried_rank", "used_rank")):
            assert value == pytest.approx(values(name)[measure], abs=0.12 if drawn.search(measure) else 0.02), measure


def test_only_planted_blocks_do_work():
    network, found, split, planted = control("real irreps")
    for cells in block_ablation(network, found, split).blocks[1:]:
        if cells["block"] in planted:
            assert cells["ablation_excess"] > 0.4 and cells["ablation_margin_lost"] > 0.2
        else:
            assert (cells["ablation_damage"], cells["ablation_excess"]) == (0, 0)


@pytest.mark.parametrize("build", [to_mlp, to_transformer])
@pytest.mark.parametrize("text", ["C3", "S3", "Q8", "S4", "21,1"])
def test_a_needed_block_has_a_large_excess(text, build):
    """Each of these has one block with much of the rank, whose control must not do a deletion's harm."""
    found = group(text)
    readings = block_ablation(build(irrep_circuit(found, found.min_faithful_blocks)), found).values
    assert readings["ablation_excess"] > 0.6 and readings["necessary_fraction"] == 1


@pytest.mark.parametrize(("text", "blocks"), [("S4", [3, 4]), ("C47", [3, 10, 17])])
def test_a_spare_block_has_no_excess_however_much_it_holds(text, blocks):
    found = group(text)
    network = to_transformer(irrep_circuit(found, blocks))
    ours, published = (tool(network, found).blocks for tool in (block_ablation, published_ablation))
    for block in blocks:
        assert abs(ours[block]["ablation_excess"]) < 0.02 and ours[block]["ablation_margin_lost"] > 0.25
        assert published[block]["published.ablation_excess"] < -0.1  # its control adds noise


def test_harm_that_mere_weakening_does_is_not_laid_to_a_block():
    """These neurons fire only when both operands are at nearly full strength."""
    found = group("S4")
    circuit = coset_circuit(found, [found.subgroups.members[found.subgroups.orders == 6][0]])
    readings = block_ablation(to_mlp(replace(circuit, left=circuit.left - 0.9)), found).values
    assert readings["ablation_damage"] > 0.9 and abs(readings["ablation_excess"]) < 0.05


def test_the_planted_frequencies_are_named():
    found = group("C20")
    readings = occupied_set(to_mlp(fourier_circuit(found, [3, 12])), found)
    assert {cells["frequency"] for cells in readings.blocks if cells["occupied"]} == {3, 8}


def test_a_redundant_frequency_is_not_in_the_minimal_set():
    assert values("Fourier")["minimal_blocks"] < values("Fourier")["occupied_blocks"]


def test_key_blocks_that_were_not_planted_explain_nothing():
    network, found, split, planted = control("Fourier")
    others = tuple(sorted(set(range(1, 8)) - set(planted)))
    readings = key_losses(network, found, split, blocks=others).values
    assert readings["restricted_loss"] > 3 and readings["excluded_loss"] < 0.01


def test_a_planted_quotient_is_found():
    found = group("S3 x C5")
    blocks = [x.index for x in found.blocks if (x.degree, x.kernel.sum()) in ((2, 5), (1, 6))][-2:]
    table = quotient_coordinates(to_mlp(irrep_circuit(found, blocks)), found).quotients
    by_order = {cells["order"]: cells for cells in table}
    assert all(by_order[order]["accuracy_restricted"] == 1 for order in (5, 6))
    assert all(by_order[order]["accuracy_ablated"] < 0.3 for order in (5, 6))


def test_cosets_are_found_with_their_subgroup_and_sides():
    network, found, split, _ = control("cosets")
    neurons = coset_concentration(network, found, split).neurons
    assert {cells["subgroup_order"] for cells in neurons} == {12}
    assert values("cosets")["coset_concentration"] > 0.999 > 0.6 > values("cosets")["coset_concentration_same_block"]
    assert values("cosets")["account_both"] == pytest.approx(1)


def test_irreps_in_a_random_frame_are_not_taken_for_cosets():
    found = group("A5")
    networks = [to_mlp(irrep_circuit(found, [1], frame)) for frame in range(8)]  # one frame alone can be lucky
    readings = pd.DataFrame(
        neuron_purity(x, found).values | coset_concentration(x, found).values | accounts(x, found).values
        for x in networks
    ).mean()
    assert readings["account_cosets"] < 0.35 and readings["neuron_rank_one"] > 0.999
    assert readings["coset_concentration"] == pytest.approx(readings["coset_concentration_same_rank"], abs=0.06)


def test_ablating_the_neurons_of_one_subgroup_loses_the_product():
    found = group("S3 x C5")
    lattice = found.subgroups
    planted = [lattice.members[lattice.orders == order][0] for order in (10, 6)]
    table = subgroup_ablation(to_mlp(coset_circuit(found, planted)), found).subgroups
    assert {cells["order"]: cells["neurons"] for cells in table} == {10: 27, 6: 125}
    assert all(cells["accuracy"] < 0.35 for cells in table)


def test_squaring_is_told_from_its_translates_at_equal_block_energies():
    positive, negative = (occupied_set(*control(name)[:3]).blocks for name in ("squaring", "shifted squaring"))
    assert [x["embedding_energy"] for x in positive] == pytest.approx(
        [x["embedding_energy"] for x in negative], abs=1e-6
    )
    positive, negative = values("squaring"), values("shifted squaring")
    assert positive["power_2_carried_rank"] == positive["power_2_used_rank"] == 1
    assert positive["power_2_carried_excess"] > 0.1 and positive["power_2_used_excess"] > 0.01
    assert (
        negative["power_2_carried_excess"] < 0.02
        and min(negative[f"power_2_{x}_rank"] for x in ("carried", "used")) > 1
    )


def test_a_coset_network_neither_carries_nor_uses_a_power_map():
    """Its block overlaps the functions of g². On the clean test set it would seem to use them."""
    found = group("S4")
    readings = power_maps(
        to_mlp(coset_circuit(found, found.subgroups.members[found.subgroups.orders == 6])), found
    ).values
    assert values("cosets")["power_2_used_excess"] == pytest.approx(0, abs=1e-4)  # this one is given a split
    assert readings["power_2_carried"] > 0.1
    assert [readings[f"power_2_{way}_excess"] for way in ("carried", "used")] == pytest.approx([0, 0], abs=1e-4)


@pytest.mark.parametrize("text", ["64,74", "64,80"])
def test_a_power_map_can_be_carried_and_not_used(text):
    found = group(text)
    readings = power_maps(to_transformer(power_circuit(found, found.min_faithful_blocks, 2, used=False)), found).values
    assert readings["power_2_carried_rank"] == 1 and readings["power_2_used_excess"] == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize(
    ("text", "measure", "reason"),
    [
        ("27,4", "power_3_carried_excess", "same fibres"),
        ("C11", "published.product_r2", "abelian"),
        ("C11", "coset_concentration", "no proper"),
        ("C11", "quotient_order", "simple"),
        ("C2^4", "product_share_post", "rank 1"),
        ("A5", "readout_gain_over_abelianisation", "perfect"),
    ],
)
def test_an_undefined_reading_gives_a_reason_and_no_number(text, measure, reason):
    readings = measure_fixed(*untrained(group(text))[:3])
    assert reason in readings.undefined[measure]
    assert not readings.values.keys() & readings.undefined.keys()
    assert np.isfinite(list(readings.values.values())).all()


def test_the_product_share_says_where_it_has_no_power():
    assert not product_share(*control("Fourier")[:3]).values["product_has_power"]
    assert values("complex irrep")["product_has_power"]


def test_an_unfaithful_set_cannot_be_planted():
    with pytest.raises(InputError, match="faithful"):
        irrep_circuit(group("S3"), [1])


def test_the_two_planted_architectures_agree():
    circuit = irrep_circuit(group("SL(2,3)"), [3, 4])
    torch.testing.assert_close(to_transformer(circuit).run().logits, to_mlp(circuit).run().logits, atol=1e-3, rtol=0)


def test_relabelling_a_network_with_its_table_changes_no_fixed_reading():
    network, found, _, _ = untrained(group("SL(2,3)"))
    new = np.random.default_rng(0).permutation(24)
    old, w = np.argsort(new), network.weights
    moved = Transformer({**w, W_E: w[W_E][[*old, 24]], W_U: w[W_U][:, old]})
    first, second = measure_fixed(network, found).values, measure_fixed(moved, found.relabelled(new)).values
    fixed = ("occupancy", "effective_dim", "occupied_", "product_", "readout_", "key_irreps", "ablation_damage")
    names = [name for name in first if name.startswith(fixed)]
    names += ["restricted_loss", "neuron_purity", "neuron_rank_one", "coset_concentration", "power_2_carried_excess"]
    assert len(names) > 40
    assert {name: second[name] for name in names} == pytest.approx({name: first[name] for name in names}, abs=1e-4)
