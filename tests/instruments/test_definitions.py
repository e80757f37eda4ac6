"""The instruments' shortcuts, against the definitions written out literally."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.special import log_softmax

from instruments.core import passes, sites
from instruments.core.subject import Subject
from instruments.embedding.ablation import block_ablation
from instruments.embedding.dimension import dimension
from instruments.embedding.power_maps import power_maps
from instruments.embedding.quotients import quotient_coordinates, quotient_key
from instruments.embedding.sufficiency import retention
from instruments.neurons.cosets import concentrations, partitions
from instruments.occupancy import occupancy, occupied_set
from instruments.product.fourier import key_losses
from instruments.product.readout import readout
from instruments.product.share import product_share
from instruments.published.ablation import published_ablation
from instruments.published.cell import pooled_occupancy
from instruments.published.occupancy import published_occupancy
from instruments.published.product_fits import product_fits
from instruments.published.readout import published_readout
from instruments.published.used_set import used_set, used_set_audit
from model.settings import Settings
from model.training.loop import train
from model.training.split import draw_split
from tests.helpers import group
from tests.instruments.helpers import TableModel, measure_fixed


@cache
def _case(text):
    """A network that has memorised its training pairs, scored on all pairs."""
    found = group(text)
    network, n = train(found, Settings(width=32, epochs=300, learning_rate=5e-3)).network, found.order
    sites = {name: x.double().numpy().reshape(n, n, -1) for name, x in network.run()._asdict().items()}
    characters = [sum(found.irreps[index].character for index in block.irreps) for block in found.blocks]
    projectors = [
        (block.degree / n * character[found.table[:, found.inverse]]).real
        for block, character in zip(found.blocks, characters, strict=True)
    ]

    def logits_with(embedding):
        return network.run(embedding=torch.tensor(embedding, dtype=torch.float32)).logits.double().numpy()

    embedding, labels = network.embedding.double().numpy(), found.table.ravel()
    return SimpleNamespace(
        group=found, network=network, n=n, P=projectors, E=embedding, labels=labels, logits_with=logits_with, **sites
    )


@pytest.fixture(params=["SL(2,3)", "21,1"])  # between them: real, complex and quaternionic blocks
def x(request):
    return _case(request.param)


def _tv(energies, ranks):
    return np.abs(energies / energies.sum() - ranks / ranks.sum()).sum() / 2


def test_occupancy(x):
    left = np.array([(np.einsum("xa,abm->xbm", P, x.pre) ** 2).sum() for P in x.P])
    right = np.array([(np.einsum("abm,by->aym", x.pre, P) ** 2).sum() for P in x.P])
    ranks, found = np.array([P.trace() for P in x.P]), occupancy(x.network, x.group).values
    found |= published_occupancy(x.network, x.group).values
    assert found["occupancy_tv"] == pytest.approx(_tv(left[1:], ranks[1:]), abs=1e-5)
    assert found["published.occupancy_tv_right"] == pytest.approx(_tv(right, ranks), abs=1e-5)
    pooled = pooled_occupancy(ranks, left, right, 64).values
    assert pooled["published.pooled_tv"] == pytest.approx((_tv(left, ranks) + _tv(right, ranks)) / 2)


def test_the_published_noise_floor():
    ranks = [1] * 8 + [4] * 8 + [8] * 3  # (64,74), where the study gives 0.013825 for 12,800 neurons
    assert pooled_occupancy(ranks, ranks, ranks, 12800).values["published.pooled_tv_floor"] == pytest.approx(
        0.013825, abs=1e-6
    )


def test_effective_dimension(x):
    rows = x.pre.reshape(x.n, -1)
    s = np.linalg.svd(rows - rows.mean(0), compute_uv=False)
    assert dimension(x.network, x.group).values["effective_dim"] == pytest.approx(s.sum() ** 2 / (s**2).sum(), rel=1e-4)


def test_occupied_set_and_retention(x):
    energies = np.array([((P @ (x.E - x.E.mean(0))) ** 2).sum() for P in x.P])
    ranked = np.argsort(-energies)
    chosen = ranked[: 1 + np.argmax(energies[ranked].cumsum() >= 0.95 * energies.sum())]
    assert {cells["block"] for cells in occupied_set(x.network, x.group).blocks if cells["occupied"]} == set(chosen)
    intact = (x.logits_with(x.E).argmax(1) == x.labels).mean()
    kept = (x.logits_with((x.P[0] + x.P[ranked[0]]) @ x.E).argmax(1) == x.labels).mean()
    assert retention(x.network, x.group).retention_curve[1]["retention"] == pytest.approx(kept / intact, abs=0.005)


def test_ablation_and_its_control(x):
    right, rng = x.logits_with(x.E).argmax(1) == x.labels, np.random.default_rng(1)

    def damage(component):
        return (right & (x.logits_with(x.E - component).argmax(1) != x.labels)).mean()

    cells, component, controls = block_ablation(x.network, x.group).blocks[1], x.P[1] @ x.E, []
    for _ in range(100):
        basis = np.linalg.qr(rng.standard_normal((x.n, x.group.blocks[1].rank))).Q
        random = basis @ basis.T @ x.E
        controls.append(damage(random * np.linalg.norm(component) / np.linalg.norm(random)))
    assert cells["ablation_damage"] == pytest.approx(damage(component), abs=0.005)
    mean, shares = x.E.mean(0), [((P @ x.E) ** 2).sum() for P in x.P]
    kept = 1 - min(shares[1] / sum(shares[1:]), x.group.blocks[1].rank / (x.n - 1))
    assert cells["ablation_control_scale"] == pytest.approx(kept**0.5)
    assert cells["ablation_control_damage"] == pytest.approx(damage((1 - kept**0.5) * (x.E - mean)), abs=0.005)
    published = published_ablation(x.network, x.group).blocks[1]["published.ablation_control_damage"]
    assert published == pytest.approx(np.mean(controls), abs=np.std(controls) + 0.01)


def test_used_set(x):
    assert used_set([[9, 0.2, 0.0, 0.06], [9, 0.0, 0.08, 0.05]]) == (1, 3)
    found = used_set_audit(x.network, x.group, blocks=[1, 2], excess=[0, 0.3, 0.01]).values
    intact, deleted, averaged = map(x.logits_with, (x.E, (x.P[1] + x.P[2]) @ x.E, sum(x.P[:3]) @ x.E))
    accuracy = [(logits.argmax(1) == x.labels).mean() for logits in (intact, deleted, averaged)]
    log_p, log_q = log_softmax(intact, 1), log_softmax(deleted, 1)
    expected = (
        accuracy[1] / accuracy[0],
        accuracy[2] / accuracy[0],
        (np.exp(log_p) * (log_p - log_q)).sum(1).mean(),
        0.5,
    )
    names = ("retention_delete", "retention_average", "kl", "necessary_fraction")
    assert [found[f"published.{name}"] for name in names] == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("text", ["SL(2,3)", "21,1", "C12", "C2 x C4"])  # abelian groups have a route of their own
def test_product_share(text):
    x = _case(text)
    for cells, P in zip(product_share(x.network, x.group).blocks[1:], x.P[1:], strict=True):
        part = np.einsum("xa,abm,by->xym", P, x.post, P, optimize=True).reshape(x.n**2, -1)
        means = np.array([part[x.labels == g].mean(0) for g in range(x.n)])
        assert cells["product_share_post"] == pytest.approx((means[x.labels] ** 2).sum() / (part**2).sum(), abs=1e-5)
        assert cells["product_energy_post"] == pytest.approx((part**2).sum() / (x.post**2).sum(), rel=1e-4)


def _real_design(features):
    flat = features.reshape(len(features), -1)
    return np.hstack([np.ones((len(flat), 1)), flat.real, flat.imag])


def test_the_three_published_fits(x):
    target, folds = (
        x.post.reshape(x.n**2, -1),
        np.array_split(Subject(x.network, x.group).rng("folds").permutation(x.n**2), 5),
    )
    a, b = np.divmod(np.arange(x.n**2), x.n)

    def r2(design):
        error = 0
        for fold in folds:
            rest = np.setdiff1d(np.arange(x.n**2), fold)
            error += ((design[fold] @ np.linalg.lstsq(design[rest], target[rest], 1e-9)[0] - target[fold]) ** 2).sum()
        return 1 - error / ((target - target.mean(0)) ** 2).sum()

    def bic(design):
        slopes, _, rank, _ = np.linalg.lstsq(design, target, 1e-9)
        return target.size * np.log(((design @ slopes - target) ** 2).mean()) + target.shape[1] * rank * np.log(
            target.size
        )

    for cells, block in zip(product_fits(x.network, x.group).blocks, x.group.blocks, strict=True):
        if block.degree > 1:
            rho = block.irrep.matrices
            product, bilinear = _real_design(rho[x.labels]), _real_design(np.einsum("pik,plj->piklj", rho[a], rho[b]))
            ours = [
                cells[f"published.product_{name}"]
                for name in ("r2", "r2_bilinear", "r2_ceiling", "bic", "bic_bilinear")
            ]
            expected = r2(product), r2(bilinear), r2(np.eye(x.n)[x.labels]), bic(product), bic(bilinear)
            assert ours == pytest.approx(expected, rel=1e-4, abs=1e-4)


def test_readout_fits(x):
    w, logits = x.group.table[x.labels][:, x.group.inverse], x.logits.reshape(x.n**2, x.n)
    logits, irreps = logits - logits.mean(1, keepdims=True), x.group.irreps[1:]
    shuffled = Subject(x.network, x.group).rng("readout").permutation(x.n**2)

    def r2(columns, fitted, scored):
        features = np.column_stack(columns)[w]
        features = features - features.mean(1, keepdims=True)
        slopes = np.linalg.lstsq(features[fitted].reshape(-1, features.shape[-1]), logits[fitted].ravel(), 1e-9)[0]
        return 1 - ((features[scored] @ slopes - logits[scored]) ** 2).sum() / (logits[scored] ** 2).sum()

    found, halves = readout(x.network, x.group).values, np.split(shuffled, [round(0.7 * x.n**2)])
    found |= published_readout(x.network, x.group).values
    real, imaginary = [i.character.real for i in irreps], [i.character.imag for i in irreps]
    expected = {
        "published.readout_r2_linear": r2([i.character.real for i in irreps if i.degree == 1], *halves),
        "published.readout_r2_characters": r2(real, *halves),
        "published.readout_r2_entries": r2([_real_design(i.matrices)[:, 1:] for i in irreps], *halves),
        "readout_r2_characters": r2(real + imaginary, shuffled, shuffled),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-5)


def _rotations(found):
    """[rotation, a, b, c]: the words a b c⁻¹, b c⁻¹ a and c⁻¹ a b."""
    a, b, c = np.indices(3 * [found.order])
    times, inverse = found.table, found.inverse
    return np.array([times[times[a, b], inverse[c]], times[times[b, inverse[c]], a], times[times[inverse[c], a], b]])


def test_the_entry_fit_is_one_regression_on_all_three_rotations(x):
    split, logits = draw_split(x.group, 0), x.logits.reshape(x.n**2, x.n)
    logits = logits - logits.mean(1, keepdims=True)
    design = np.concatenate(np.eye(x.n)[_rotations(x.group)], axis=-1).reshape(x.n**2, x.n, -1)
    found = readout(x.network, x.group, split).values
    for name, pairs in (("readout_r2_entries", slice(None)), ("readout_r2_entries_heldout", split.clean)):
        features, target = design[pairs].reshape(-1, 3 * x.n), logits[pairs].ravel()
        fitted = features @ np.linalg.lstsq(features, target, 1e-9)[0]
        assert found[name] == pytest.approx(fitted @ fitted / (target @ target), abs=1e-5)


@pytest.mark.parametrize("rotation", range(3))
def test_a_function_of_any_rotation_is_explained_by_entries(rotation):
    found = group("S4")
    model = TableModel(np.random.default_rng(0).standard_normal(24)[_rotations(found)[rotation]])
    ours, published = readout(model, found).values, published_readout(model, found).values
    assert ours["readout_r2_entries"] == pytest.approx(1) and ours["readout_r2_characters"] < 0.5
    assert (published["published.readout_r2_entries"] > 0.6) == (rotation == 0)


@pytest.mark.parametrize(
    ("noise", "other_block", "bilinear", "credited"),
    [
        (0.3, 0, 0, 1),
        (1.2, 0, 0, 0),  # R² is under a half
        (0.1, 0.25, 0, 0),  # another block's product lifts the ceiling
        (0.5, 0, 0.07, 0),  # the bilinear fit is better out of fold, though not by BIC
        (0.001, 0, 0.005, 0),  # the bilinear fit is better by BIC, though hardly in R²
    ],
)
def test_the_published_test_credits_neurons_that_hold_the_product(noise, other_block, bilinear, credited):
    """The neurons are entries of ρ(ab), of variance 1. Each other term has the given variance."""
    found, rng = group("S4"), np.random.default_rng(0)

    def functions(block):
        mixtures = found.blocks[block].basis @ rng.standard_normal((found.blocks[block].rank, 16))
        return mixtures / mixtures.std(0)

    of_a, of_b = functions(2)[:, None], functions(2)[None]
    neurons = functions(2)[found.table] + other_block**0.5 * functions(3)[found.table]
    neurons += bilinear**0.5 * of_a * of_b + noise**0.5 * rng.standard_normal(neurons.shape)
    readings = product_fits(TableModel(np.eye(24)[found.table], neurons), found)
    assert readings.values["published.product_credited"] == credited
    assert [cells.get("published.product_credited") for cells in readings.blocks] == [None, None, credited, 0, 0]


def test_quotients(x):
    table = {cells["quotient"]: cells for cells in quotient_coordinates(x.network, x.group).quotients}
    for members in x.group.normal_subgroups(200)[0]:
        same_coset = members[x.group.table[:, x.group.inverse]]
        means = same_coset @ x.E / members.sum()
        for name, embedding in (("restricted", means), ("ablated", x.E - means)):
            expected = same_coset[x.logits_with(embedding).argmax(1), x.labels].mean()
            assert table[quotient_key(members)][f"accuracy_{name}"] == pytest.approx(expected, abs=0.005)


def test_restricted_and_excluded_loss(x):
    key = sum(np.einsum("xa,abc,by->xyc", x.P[j], x.logits, x.P[j], optimize=True) for j in (1, 2))
    found = key_losses(x.network, x.group, blocks=(1, 2)).values
    for name, logits in (("restricted", key + x.logits.mean((0, 1))), ("excluded", x.logits - key)):
        loss = -log_softmax(logits.reshape(x.n**2, -1), 1)[np.arange(x.n**2), x.labels].mean()
        assert found[f"{name}_loss"] == pytest.approx(loss, rel=1e-4)


def test_coset_concentration(x):
    parts, complete = partitions(x.group)
    lattice, function = x.group.subgroups, x.E[:, :1] - x.E[:, 0].mean()
    assert complete and len(parts) == (lattice.sizes * (1 + (lattice.sizes > 1)))[1:-1].sum()
    for part, found in zip(parts, concentrations(parts, function), strict=True):
        cells = x.n // part.order
        within = sum(function[part.coset_of == cell].var() * part.order for cell in range(cells))
        assert found[0] == pytest.approx(1 - within / (x.n - cells) / function.var(ddof=1), abs=1e-4)


def test_the_mean_over_translates_is_what_block_energies_imply(x):
    prime = x.group.primes[0]
    fibres = x.group.power(prime)[:, None] == x.group.power(prime)
    code, centred = fibres / fibres.sum(1), x.E - x.E.mean(0)
    implied = sum(((P @ centred) ** 2).sum() * (code @ P).trace() / P.trace() for P in x.P) / (centred**2).sum()
    count, true, others = (
        power_maps(x.network, x.group).values[f"power_{prime}_{name}"]
        for name in ("translates", "carried", "carried_null")
    )
    assert (true + (count - 1) * others) / count == pytest.approx(implied)


def test_working_in_small_pieces_changes_nothing(x, monkeypatch):
    whole = measure_fixed(x.network, x.group).values
    monkeypatch.setattr(sites, "STORED_NUMBERS", 20 * x.n**2)
    monkeypatch.setattr(sites, "CHUNK_NUMBERS", 7 * x.n**2)
    monkeypatch.setattr(passes, "PASS_NUMBERS", 20_000)
    assert measure_fixed(x.network, x.group).values == pytest.approx(whole, rel=1e-3, abs=5e-3)
