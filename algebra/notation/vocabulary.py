"""What each family's name means, and where authors differ over it."""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from algebra.constructions import families, matrices, products, rings
from algebra.constructions.automorphisms import Automorphisms
from algebra.constructions.concrete import Concrete
from algebra.errors import InputError, require, require_small
from algebra.group import Group
from algebra.notation.text import Dialect
from algebra.numbers import factorise

_MATHIEU_ORDERS = {11: 7920, 12: 95040, 22: 443520, 23: 10200960, 24: 244823040}


class Family(NamedTuple):
    names: str  # in lower case, without spaces, hyphens or a final "group"
    # For each list of arguments, what builds the group. In such a list n is a number, r a ring and g a group.
    forms: dict[str, Callable[..., Concrete]]
    measure: str | None = None  # what its number may be called in words: "of order 8" or "of degree 4"
    takes: str = ""  # what it takes instead, if no fixed list of arguments describes it

    def wanted(self) -> str:
        words = {"n": "a number", "r": "a ring", "g": "a group"}
        forms = (" and ".join(words[kind] for kind in kinds) or "nothing" for kinds in self.forms)
        return self.takes or ", or ".join(forms)


def _by_sides(sides: int) -> Concrete:
    return families.dihedral(2 * sides)


def _only_four(number: int) -> Concrete:
    require(number == 4, "the Klein four-group is V4")
    return families.elementary_abelian(4)


def _mathieu(degree: int) -> Concrete:
    require_small(_MATHIEU_ORDERS.get(degree, 0), f"the Mathieu group M{degree}")
    raise InputError(f"there is no name here for a Mathieu group of degree {degree}: give permutations")


def _modular_or_mathieu(number: int) -> Concrete:
    return _mathieu(number) if number in _MATHIEU_ORDERS else families.modular(number)


def _modular_by_power(power: int, prime: int) -> Concrete:
    require(prime in factorise(prime) and power < 64, f"M{power}({prime}) is no modular group of order p^n")
    require_small(prime**power, f"M{power}({prime})")
    return families.modular(prime**power)


def _frobenius(number: int) -> Concrete:
    require(
        len(factorise(number)) != 1,
        f"F{number} may be a field or a Frobenius group: write GF({number}) for the field under addition, "
        f"or AGL(1,{number}) for its maps x -> ax + b",
    )
    return families.frobenius(number)


def _over_plain_number(build: Callable[[rings.Ring], Concrete], number: int) -> Concrete:
    """For families that are as often taken over Z/n as over a field."""
    is_doubtful = len(factorise(number)) == 1 and number not in factorise(number)
    require(not is_doubtful, f"{number} may mean either of two rings here: write Z/{number} or GF({number})")
    return build(rings.residues(number))


def _automorphisms(group: Concrete) -> Concrete:
    return Automorphisms(Group(group.table)).as_group(group)


def _holomorph(group: Concrete) -> Concrete:
    automorphisms = Automorphisms(Group(group.table))
    require_small(group.order * len(automorphisms.maps), "this holomorph")
    return products.semidirect_product(group, automorphisms.as_group(group), automorphisms.maps)


def _linear(names: str, special: bool, projective: bool) -> Family:
    return Family(names, {"nr": partial(matrices.linear, special=special, projective=projective)})


_heisenberg, _affine_line = partial(matrices.unitriangular, 3), partial(matrices.affine, 1)

CYCLIC = Family("c z cyclic cyclicpermutation zmod zmodnz integers integermodring", {"n": families.cyclic}, "order")
FIELD = Family("gf finitefield galoisfield", {"n": families.elementary_abelian})
FROBENIUS = Family("f frobenius", {"n": _frobenius}, "order")
DIHEDRAL = Family("d dihedral", {"n": families.dihedral}, "order")
DIHEDRAL_BY_SIDES = Family("dih", {"n": _by_sides})
DICYCLIC = Family("dicyclic", {"n": families.dicyclic}, "order")
DICYCLIC_BY_QUARTER = Family("dic", {"n": lambda quarter: families.dicyclic(4 * quarter)})
SYMMETRIC = Family("s sym symmetric", {"n": families.symmetric}, "degree")
ALTERNATING = Family("a alt alternating", {"n": partial(families.symmetric, even=True)}, "degree")
ABELIAN = Family("abelian", {}, takes="a list of its cyclic factors' orders, as in AbelianGroup([2,4])")
DIRECT_PRODUCT = Family("directproduct", {}, takes="some groups")
UNITS = Family("u units", {}, takes="a modulus or a ring in brackets, as in U(15). For roots of unity, write C15")
GENERAL_LINEAR = _linear("gl generallinear", special=False, projective=False)
SPECIAL_LINEAR = _linear("sl speciallinear", special=True, projective=False)

_FAMILIES = [
    *(CYCLIC, FIELD, FROBENIUS, DIHEDRAL, DIHEDRAL_BY_SIDES, DICYCLIC, DICYCLIC_BY_QUARTER, SYMMETRIC, ALTERNATING),
    *(ABELIAN, DIRECT_PRODUCT, UNITS, GENERAL_LINEAR, SPECIAL_LINEAR),
    _linear("pgl projectivegenerallinear", special=False, projective=True),
    _linear("psl l projectivespeciallinear", special=True, projective=True),
    Family("q generalizedquaternion generalisedquaternion", {"n": families.dicyclic}, "order"),
    Family("quaternion quaternions", {"": partial(families.dicyclic, 8), "n": families.dicyclic}, "order"),
    Family("qd sd quasidihedral semidihedral", {"n": families.quasidihedral}, "order"),
    Family("m", {"n": _modular_or_mathieu, "nn": _modular_by_power}),
    Family("modular od", {"n": families.modular}, "order"),
    Family("mathieu", {"n": _mathieu}, "degree"),
    Family("elementaryabelian", {"n": families.elementary_abelian}, "order"),
    Family("v k", {"n": _only_four}),
    Family("klein kleinfour vierergruppe", {"": partial(_only_four, 4), "n": _only_four}),
    Family("trivial", {"": partial(families.cyclic, 1)}),
    Family("small sg", {"nn": families.catalogued}),
    Family("he heis heisenberg", {"n": partial(_over_plain_number, _heisenberg), "r": _heisenberg}),
    Family("ut unitriangular unitriangularmatrix", {"nr": matrices.unitriangular}),
    Family("aff", {"n": partial(_over_plain_number, _affine_line), "r": _affine_line, "nr": matrices.affine}),
    Family("agl ga affine generalaffine affinegenerallinear", {"nr": matrices.affine}),
    Family("asl affinespeciallinear", {"nr": partial(matrices.affine, special=True)}),
    Family("aut automorphism", {"g": _automorphisms}),
    Family("hol holomorph", {"g": _holomorph}),
    Family("wreathproduct", {"gg": products.wreath_product}),
    Family("2t binarytetrahedral", {"": partial(families.catalogued, 24, 3)}),
    Family("2o binaryoctahedral", {"": partial(families.catalogued, 48, 28)}),
    Family("2i binaryicosahedral", {"": partial(families.catalogued, 120, 5)}),
]
_BY_NAME = {name: family for family in _FAMILIES for name in family.names.split()}


def find_family(name: str) -> Family | None:
    """A name may follow its own title, as in "symmetric group S4"."""
    key = re.sub(r"^the\s|^(lib)?gap\.|[\s:-]", "", name.lower())
    title, _, short = key.partition("group")
    if name == "DiCyclicGroup":  # Sage's spelling, and Sage's convention
        return DICYCLIC_BY_QUARTER
    if not short:
        return _BY_NAME.get(title)
    titled, family = _BY_NAME.get(title), _BY_NAME.get(short)
    return family if titled and family and titled.forms.get("n", titled) == family.forms.get("n", family) else None


def dihedral_order(name: str, number: int, dialect: Dialect) -> int:
    """D8 has 8 elements here and in GAP, but 16 in Magma, Sage and many books."""
    if number % 2 or dialect == "sage or magma":
        return 2 * number
    is_python_call = dialect == "python" and name == "DihedralGroup"
    if dialect != "gap" and (number in (4, 6) or is_python_call):
        by_order = {4: "V4", 6: "S3"}.get(number, f"D{number}")
        raise InputError(
            f"{name}{f'({number})' if len(name) > 1 else number} is ambiguous: write D{2 * number} or Dih{number} for "
            f"the symmetries of the {number}-gon, of order {2 * number}, or {by_order} for the dihedral group of "
            f"order {number}"
        )
    return number
