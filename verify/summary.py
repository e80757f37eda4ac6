"""A certificate in words: what agrees, what differs, and the verdict."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from algebra.characters import irrep_names
from verify.description import Record, class_names

Row = tuple[str, str, str, str]

MEANINGS = {
    "isomorphic": "these are one group",
    "different-tables": "no bijection of classes and irreps turns one character table into the other",
    "indicator-flip": "the character tables agree, but no table bijection keeps the Frobenius-Schur indicators",
    "coset-distinguished": "tables and indicators agree, but the actions on cosets differ",
    "matched": "the groups are not isomorphic, yet their characters, indicators and coset structure agree",
}


def label(group: Record) -> str:
    return "SmallGroup({},{})".format(*group["id"]) if group["id"] else f"a group of order {group['order']}"


def tally(counts: Iterable[tuple[Any, int]]) -> str:
    return ", ".join(f"{value} (×{count})" for value, count in counts)


def _facts(group: Record) -> dict[str, str]:
    bounds = group["tensor_rank"]
    signs: Counter[int] = Counter(group["indicators"])
    facts = {
        "Order": str(group["order"]),
        "Conjugacy classes": str(len(group["class_sizes"])),
        "Irrep degrees": tally(sorted(Counter(group["degrees"]).items())),
        "Real, complex, quaternionic": f"{signs[1]}, {signs[0]}, {signs[-1]}",
        "Tensor rank": f"{bounds['lower']} to {bounds['upper']}",
        "Least faithful real dimension": str(group["min_faithful_real_dim"]),
        "Element orders": tally(group["element_orders"]),
    }
    if cosets := group["cosets"]:
        facts["Core-free indices"] = ", ".join(map(str, cosets["corefree_indices"]))
        facts["Least permutation degree"] = str(cosets["min_perm_degree"])
        facts["Classes of core-free subgroups"] = str(sum(row["subgroup_classes"] for row in cosets["characters"]))
    return facts


def invariant_rows(certificate: Record) -> list[Row]:
    a, b = certificate["a"], certificate["b"]
    sides = zip(_facts(a).items(), _facts(b).values(), strict=True)
    rows = [(name, first, second, "agree" if first == second else "DIFFER") for (name, first), second in sides]
    if a["cosets"]:
        first, second = a["cosets"]["templates"], b["cosets"]["templates"]
        rows.append(("Coset templates", str(len(first)), str(len(second)), "agree" if first == second else "DIFFER"))
    return rows


def question_rows(certificate: Record) -> list[tuple[str, str]]:
    """Each "yes" has a witness, and each "no" an exhaustive search."""
    witnesses = certificate["witnesses"]
    asked = [("the groups are isomorphic", witnesses["isomorphism"] is not None)]
    asked.append(("a bijection of classes and irreps equates the character tables", witnesses["table"]))
    if witnesses["table"]:
        asked += [
            ("such a table bijection keeps every indicator", witnesses["indicators"]),
            ("... and carries the core-free permutation characters across", witnesses["strict_set"]),
            ("... once for each class of subgroups (strict)", witnesses["strict"]),
        ]
        asked += [(f"a table bijection commutes with g -> g^{p}", x) for p, x in witnesses["power_maps"].items()]
        if len(witnesses["power_maps"]) > 1:
            asked.append(("one table bijection commutes with all power maps", witnesses["brauer"]))
    asked.append(("the pair passes the published screen", certificate["published_screen"]))
    return [(question, "yes" if answer else "NO") for question, answer in asked]


def bijection_lines(certificate: Record) -> list[str]:
    if not (bijection := certificate["bijection"]):
        return []
    lines = []
    for part, names, key in (("classes", class_names, "class_orders"), ("irreps", irrep_names, "degrees")):
        ours, theirs = (names(certificate[side][key]) for side in "ab")
        pairs = (f"{ours[place]}->{theirs[image]}" for place, image in enumerate(bijection[part]))
        lines.append(f"{part.capitalize()}: {' '.join(pairs)}")
    return lines


def verdict_line(certificate: Record) -> str:
    verdict, notes = certificate["verdict"], ""
    if verdict == "matched" and certificate["strict"]:
        notes += " One bijection shows all of that, so the match is strict."
    if primes := certificate["power_maps_differ"]:
        notes += f" No table bijection commutes with {' or with '.join(f'g -> g^{p}' for p in primes)}."
    if certificate["brauer_pair"]:
        notes += " The power maps agree too: this is a Brauer pair."
    return f"Verdict: {verdict}. {MEANINGS[verdict][0].upper()}{MEANINGS[verdict][1:]}.{notes}"
