"""The claims about a pair."""

from typing import Any, NamedTuple

import numpy as np

from algebra.errors import InputError
from algebra.laws.axioms import check_relators
from algebra.presentations.presentation import evaluate
from verify import FORMAT
from verify.checker.claims import reading, require, require_equal, whole_numbers
from verify.checker.group import Record, StatedGroup
from verify.checker.refute import Table, bijection_exists, group_structure


class Demands(NamedTuple):
    """What a table bijection must keep."""

    indicators: bool = False
    cosets: bool = False
    coset_counts: bool = False
    primes: tuple[int, ...] = ()


class _Pair:
    def __init__(self, a: StatedGroup, b: StatedGroup) -> None:
        self._sides = a, b
        self.comparable = a.group.order == b.group.order and a.entries.shape == b.entries.shape
        names: dict[bytes, int] = {}
        self._entries = [
            np.array([names.setdefault(value.tobytes(), len(names)) for value in side.values])[side.entries]
            for side in self._sides
        ]

    def _tables(self, demands: Demands) -> list[Table]:
        tables = []
        for side, entries in zip(self._sides, self._entries, strict=True):
            more = side.coset_characters if demands.cosets else {}
            labels = [
                *side.indicators * demands.indicators,
                *(2 + n * demands.coset_counts for n in more.values()),
            ]
            maps = [side.power_maps[prime] for prime in demands.primes]
            tables.append(Table(np.vstack([entries, *more]), np.array(labels), maps))
        return tables

    def test(self, claim: str, witness: Any, demands: Demands) -> None:
        require(self.comparable, claim, "the tables have different sizes")
        ours, theirs = self._tables(demands)
        count = ours.entries.shape[1]
        with reading(claim):
            require(witness.keys() == {"classes", "irreps"}, claim, "a bijection has classes and irreps")
            classes, irreps = (np.array(whole_numbers(witness[key], count, count)) for key in ("classes", "irreps"))
        require(len(set(classes)) == len(set(irreps)) == count, claim, "it is not a bijection")
        carried = theirs.entries[:, classes]
        require((carried[irreps] == ours.entries[:count]).all(), claim, "it does not carry one table to the other")
        require((theirs.labels[irreps] == ours.labels[:count]).all(), claim, "it does not keep the indicators")
        more = [
            sorted(np.column_stack([labels, rows])[count:].tolist())
            for labels, rows in ((ours.labels, ours.entries), (theirs.labels, carried))
        ]
        require(more[0] == more[1], claim, "it does not carry the core-free permutation characters across")
        for prime, first, second in zip(demands.primes, ours.maps, theirs.maps, strict=True):
            require((classes[first] == second[classes]).all(), claim, f"it does not commute with g -> g^{prime}")

    def settle(self, claim: str, witness: Any, demands: Demands, possible: bool) -> bool:
        """Does such a bijection exist? `possible` is false once a weaker one is known not to."""
        if witness is not None:
            require(possible, claim, "no such bijection can exist, since a weaker one does not")
            self.test(claim, witness, demands)
        elif possible:
            ours, theirs = self._tables(demands)
            exists = bijection_exists([ours.signature], [theirs.signature], ours.entries.shape[1])
            require(not exists, claim, "the certificate says that no such bijection exists, but one does")
        return witness is not None


def check_certificate(stated: Any) -> Record:
    """The certificate, once all of it is established. Raises `FalseClaim` at the first claim that is not."""
    if not isinstance(stated, dict) or not stated.keys() & {"witnesses", "verdict"}:
        raise InputError("this is not a certificate: make one with `pair --out`")
    if type(version := stated.get("format")) is int and version > FORMAT:
        raise InputError(f"the certificate has format {version}, and this irrepscope reads up to {FORMAT}: upgrade it")
    a, b = (StatedGroup(name, stated.get(name, {})) for name in "ab")
    for name, side in (("a", a), ("b", b)):  # before any long search
        require_equal(name, stated[name] | {"cosets": None}, side.established)
    with reading("witnesses"):
        keys = ("isomorphism", "table", "indicators", "strict_set", "strict", "brauer")
        witnesses = {key: stated["witnesses"][key] for key in keys}
        by_prime = dict(stated["witnesses"]["power_maps"])
    if isomorphic := witnesses["isomorphism"] is not None:
        _test_isomorphism(a, b, witnesses["isomorphism"])

    pair, primes = _Pair(a, b), a.group.primes
    strongest = Demands()

    def settle(key: str, demands: Demands, possible: bool) -> bool:
        return pair.settle(f"witnesses.{key}", witnesses[key], demands, possible)

    table = settle("table", strongest, pair.comparable)
    types = [sorted(zip(side.degrees, side.indicators.tolist(), strict=True)) for side in (a, b)]
    screen = table and types[0] == types[1]
    if screen and not isomorphic:
        screen = len({repr(side.establish_cosets() | {"characters": None}) for side in (a, b)}) == 1
    held = {"table": table}
    for key, demands in (
        ("indicators", Demands(True)),
        ("strict_set", Demands(True, True)),
        ("strict", Demands(True, True, True)),
    ):
        held[key] = settle(key, demands, all(held.values()))
        strongest = demands if held[key] else strongest
    witnesses["power_maps"] = {str(prime): by_prime.get(str(prime)) for prime in primes if table}
    differ = [
        int(prime)
        for prime, witness in witnesses["power_maps"].items()
        if not pair.settle(f"witnesses.power_maps.{prime}", witness, Demands(primes=(int(prime),)), True)
    ]
    brauer = settle("brauer", Demands(primes=primes), table and not differ)
    if isomorphic:
        _require_induced(a, b, witnesses)
    elif brauer and held["strict"]:  # otherwise an invariant has already told the groups apart
        exists = bijection_exists(group_structure(a.group), group_structure(b.group), a.group.order)
        require(not exists, "witnesses.isomorphism", "the certificate says that there is none, but there is one")
    if table:
        pair.test("bijection", stated.get("bijection"), strongest)
        require(
            stated["bijection"] == next(witnesses[key] for key in reversed(held) if held[key]),
            "bijection",
            "it is not the strongest witness",
        )

    reasons = {
        "isomorphic": isomorphic,
        "different-tables": not table,
        "indicator-flip": not held["indicators"],
        "coset-distinguished": not screen,
        "matched": True,
    }
    established = {
        "format": FORMAT,
        "a": a.established,
        "b": b.established,
        "witnesses": witnesses,
        "bijection": stated.get("bijection") if table else None,
        "power_maps_differ": differ if table else None,
        "brauer_pair": brauer and not isomorphic,
        "published_screen": screen,
        "strict": held["strict"],
        "verdict": next(verdict for verdict, applies in reasons.items() if applies),
    }
    require_equal("", stated, established)
    return established


def _test_isomorphism(a: StatedGroup, b: StatedGroup, words: list[str]) -> None:
    """Images that satisfy a's relators and generate b, of the same order, define an isomorphism."""
    with reading(claim := "witnesses.isomorphism"):
        require(a.group.order == b.group.order, claim, "the orders differ")
        require(len(words) == len(a.images), claim, "it needs one image for each generator")
        check_relators(b.group, a.presentation, np.array(b.elements(words), dtype=np.intp))


def _require_induced(a: StatedGroup, b: StatedGroup, witnesses: Record) -> None:
    """No subgroups are listed for isomorphic groups, so a strict witness must be the isomorphism's own."""
    images = b.elements(witnesses["isomorphism"])
    words = a.words(a.established["class_representatives"])
    induced = b.class_of[[evaluate(b.group, images, word) for word in words]].tolist()
    for key in ("strict_set", "strict"):
        require(witnesses[key]["classes"] == induced, f"witnesses.{key}", "it is not induced by the isomorphism")
