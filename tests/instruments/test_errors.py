import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from algebra import InputError
from instruments.errors import error_subgroup
from tests.helpers import group, groups


def _every_subgroup(g):
    return np.vstack([g.conjugates(members) for members in g.subgroups.members])


@given(groups(32, 2), st.integers(0, 10**6), st.sampled_from([0.6, 0.9, 0.95, 1.0]))
def test_it_is_the_least_in_the_list_of_all_subgroups(g, seed, coverage):
    rng = np.random.default_rng(seed)
    truth = rng.integers(g.order, size=199)
    predicted = g.table[truth, rng.choice(g.order, size=199, p=rng.dirichlet(np.full(g.order, 0.1)))]
    sides = g.table[g.inverse[truth], predicted], g.table[predicted, g.inverse[truth]]
    accuracy = (truth == predicted).mean()
    needed = coverage if accuracy >= coverage else max(coverage, 1 - (1 - accuracy) / 4 - 1e-9)
    least = min(h.sum() for h in _every_subgroup(g) for errors in sides if h[errors].mean() >= needed)
    found = error_subgroup(g, truth, predicted, coverage)
    assert found.order == least and found.coverage >= coverage
    assert (g.generated(np.flatnonzero(found.members)) == found.members).all()


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_subgroup_that_is_not_normal_is_found_on_its_side_despite_strays(side):
    g, rng = group("S4"), np.random.default_rng(0)
    members = g.subgroups.members[g.subgroups.orders == 6][0]
    truth, slip = rng.integers(24, size=2000), rng.choice(np.flatnonzero(members), 2000)
    predicted = g.table[truth, slip] if side == "left" else g.table[slip, truth]
    predicted[:60] = rng.integers(24, size=60)
    found = error_subgroup(g, truth, predicted)
    assert (found.members == members).all() and (found.side, found.normal) == (side, False)
    assert error_subgroup(g, truth, truth).order == 1


@pytest.mark.parametrize("name", ["S4", "S5", "64,267"])
def test_scattered_errors_lie_in_no_proper_subgroup(name):
    g, rng = group(name), np.random.default_rng(0)
    truth = rng.integers(g.order, size=2000)
    predicted = np.where(rng.random(2000) < 0.08, rng.integers(g.order, size=2000), truth)
    assert error_subgroup(g, truth, predicted).order == g.order


@pytest.mark.parametrize("predicted", [[0], [0, 6], [0, -1], [0.0, 1.0]])
def test_bad_answers_are_refused(predicted):
    with pytest.raises(InputError):
        error_subgroup(group("S3"), [0, 1], predicted)
