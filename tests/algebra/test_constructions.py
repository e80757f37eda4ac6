"""Products and rings, against GAP's answers."""

import json

import pytest

from algebra.constructions import extensions
from algebra.constructions.families import catalogued
from algebra.constructions.rings import conway_field
from algebra.group import Group
from algebra.laws.axioms import check_axioms
from algebra.smallgroups.identify import identify
from tests.helpers import DATA

PRODUCTS = {
    "semidirect": extensions.semidirect_products,
    "nonsplit": extensions.nonsplit_extensions,
    "central": extensions.central_products,
}
CASES = list(map(json.loads, (DATA / "products.jsonl").read_text().splitlines()))


@pytest.mark.parametrize("kind", PRODUCTS)
@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['n']}{case['h']}")
def test_a_product_fits_the_groups_that_gap_finds(case, kind):
    fitting = [Group(found.table) for found in PRODUCTS[kind](catalogued(*case["n"]), catalogued(*case["h"]))]
    for group in fitting:
        check_axioms(group)
    assert {identify(group)[0] for group in fitting} == set(map(tuple, case[kind]))


@pytest.mark.parametrize(
    ("size", "coefficients"),
    [(7, [4]), (9, [2, 2]), (64, [1, 1, 0, 1, 1, 0]), (81, [2, 0, 0, 2]), (625, [2, 4, 4, 0])],
)
def test_a_fields_root_is_gaps(size, coefficients):
    """These are GAP's Conway polynomials, from the constant up and without the leading 1."""
    field = conway_field(size)
    assert field.reduced(-field.root[-1]).tolist() == coefficients
