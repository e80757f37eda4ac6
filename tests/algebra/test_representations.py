from itertools import combinations

import networkx as nx
import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from algebra import InputError, group_from_table
from algebra.cyclotomic import Cyclotomics
from algebra.errors import WorkLimit
from algebra.group import Group
from algebra.notation.names import read_name
from algebra.subgroups import find_subgroups, subgroups_by_joins
from tests.helpers import group, groups


@given(st.integers(1, 420))
def test_roots_of_unity_reduce_as_sympy_reduces_them(order):
    ring, x = Cyclotomics(order), sympy.Symbol("x")
    remainder = sympy.rem(sympy.Poly(x ** (order - 1), x), sympy.cyclotomic_poly(order, x, polys=True))
    assert np.trim_zeros(ring.roots[-1], "b").tolist() == remainder.all_coeffs()[::-1]
    assert np.allclose(ring.to_complex(ring.roots), ring.complex_roots)
    assert (ring.to_residues(ring.roots) == ring.residue_roots).all()


@given(groups(72))
def test_irreps_multiply_on_every_pair(found):
    for irrep in found.irreps:
        matrices = irrep.matrices
        assert np.allclose(matrices[:, None] @ matrices, matrices[found.table])
        assert irrep.indicator == round(irrep.character[found.power(2)].mean().real)


@pytest.mark.parametrize("text", ["Q8", "SL(2,3)", "21,1", "D14", "A5", "32,50", "C1"])
def test_real_forms_are_orthogonal_homomorphisms(text):
    found = group(text)
    for block in found.blocks:
        real = block.real_matrices
        assert real.dtype == float and real.shape[1] == block.real_dim
        assert np.allclose(real[:, None] @ real, real[found.table])
        assert np.allclose(real @ real.mT, np.eye(block.real_dim))
        assert np.allclose(real.trace(axis1=1, axis2=2), block.irrep.character.real * block.real_dim / block.degree)


@given(groups(60))
def test_blocks_span_their_characters_projectors(found):
    for block in found.blocks:
        character = sum(found.irreps[index].character for index in block.irreps)
        projector = block.degree / found.order * character[found.table[:, found.inverse]]
        assert np.allclose(block.basis @ block.basis.T, projector)


@pytest.mark.parametrize(
    ("text", "numeric_degrees"),
    [("128,928", []), ("243,56", []), ("S4", []), ("SL(2,3)", [2, 2, 2]), ("A5", [3, 3, 4]), ("168,42", [3, 3, 6])],
)
def test_exactly_the_monomial_irreps_are_exact(text, numeric_degrees):
    numeric = [irrep for irrep in group(text).irreps if irrep.kind == "numeric"]
    assert [irrep.degree for irrep in numeric] == numeric_degrees
    assert all(0 < irrep.residual < 1e-12 for irrep in numeric)


def test_sympy_forms_are_exact():
    found = group("27,4")
    irrep, (a, b) = found.irreps[-1], found.generators[:2]
    product = irrep.sympy_matrix(a) * irrep.sympy_matrix(b) - irrep.sympy_matrix(found.table[a, b])
    assert product.applyfunc(lambda x: sympy.simplify(x.rewrite(sympy.cos))).is_zero_matrix
    golden = [complex(x) for x in group("A5").sympy_character_table()[1, 3:]]
    assert sorted(x.real for x in golden) == pytest.approx([(1 - 5**0.5) / 2, (1 + 5**0.5) / 2])


@given(groups(48))
def test_least_faithful_dimension_by_brute_force(found):
    kernels = {block.kernel.tobytes(): block for block in sorted(found.blocks, key=lambda x: -x.real_dim)}
    sets = (chosen for size in range(1, 6) for chosen in combinations(kernels.values(), size))
    costs = [sum(x.real_dim for x in chosen) for chosen in sets if np.all([x.kernel for x in chosen], 0).sum() == 1]
    assert found.min_faithful_real_dim == (min(costs) if found.order > 1 else 0)
    assert found.is_faithful(found.min_faithful_blocks)


@pytest.mark.parametrize(("text", "least"), [("C2^9", 9), ("C2^7 x C3", 8), ("C6^2 x C3^2", 8)])
def test_wide_groups_need_no_list_of_normal_subgroups(text, least):
    assert group(text).min_faithful_real_dim == least


@given(groups(64))
def test_both_subgroup_searches_agree(found):
    by_tower, by_joins = find_subgroups(found), subgroups_by_joins(found)
    assert np.array_equal(by_tower.members, by_joins.members)
    assert np.array_equal(by_tower.sizes, by_joins.sizes)


def test_too_many_subgroups_is_a_work_limit():
    with pytest.raises(WorkLimit, match="work limit"):
        find_subgroups(Group(read_name("C2^10").table))


def test_normal_subgroups_are_sampled_above_the_limit():
    found = group("C2^4")
    every, complete = found.normal_subgroups(200)
    sample, whole = found.normal_subgroups(10, seed=3)
    assert (len(every), complete, len(sample), whole) == (65, True, 10, False)
    assert np.array_equal(sample, found.normal_subgroups(10, seed=3)[0])
    assert all((found.generated(np.flatnonzero(members)) == members).all() for members in sample)


@given(groups(100), st.integers(0, 2**16))
def test_a_relabelled_table_is_identified_and_keeps_its_numbering(found, seed):
    table = found.relabelled_table(np.random.default_rng(seed).permutation(found.order))
    copy = group_from_table(table)
    assert copy.id == found.id and np.array_equal(copy.table, table)


def test_graphs():
    found = group("S4")
    lattice = found.subgroup_lattice()
    assert sorted(lattice.nodes[node]["order"] for node in lattice.predecessors(10)) == [6, 8, 12]
    assert nx.is_strongly_connected(found.cayley_graph())


def test_a_verified_group_is_read_only():
    found = group("S3")
    for array in (found.table, found.basis, found.blocks[1].basis, found.subgroups.members):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
    with pytest.raises(InputError, match="each number"):
        found.relabelled([0, 0, 1, 2, 3, 4])
