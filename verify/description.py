"""A group's facts as plain data."""

from math import gcd
from typing import Any

import numpy as np

from algebra.characters import CharacterTable, irrep_names
from algebra.comparison.invariants import element_order_counts, least_permutation_degree, tensor_rank_bounds
from algebra.group import Group
from algebra.presentations.presentation import Presentation
from algebra.presentations.presenting import find_presentation
from algebra.smallgroups import catalogue
from algebra.verified import VerifiedGroup

Record = dict[str, Any]


def presented(group: VerifiedGroup) -> tuple[Presentation, list[int]]:
    """The catalogue's presentation if there is one, with the element that each generator stands for."""
    if group.catalogued:
        return catalogue.presentation(*group.catalogued.id), group.catalogued.images.tolist()
    return find_presentation(group)


def class_names(orders: list[int]) -> list[str]:
    """1A, 2A, 2B, ...: from each class's element order, in increasing order."""
    return [name.upper() for name in irrep_names(orders)]


def value_text(terms: list[tuple[int, int]], order: int) -> str:
    """As GAP reads it: E(m) is exp(2πi/m)."""
    text = ""
    for power, times in terms:
        common = gcd(power, order)
        root = f"E({order // common})" + f"^{power // common}" * (power != common)
        text += f"{times:+}" if power == 0 else f"{times:+}*{root}".replace("+1*", "+").replace("-1*", "-")
    return text.removeprefix("+") or "0"


def table_texts(characters: CharacterTable) -> list[list[str]]:
    texts = [value_text(terms, characters.group.order) for terms in characters.terms]
    return [[texts[entry] for entry in row] for row in characters.entries.tolist()]


def class_orders(group: Group) -> list[int]:
    return group.element_orders[group.class_representatives].tolist()


def describe(group: VerifiedGroup) -> Record:
    characters = group.characters
    return {
        "id": group.id and list(group.id),
        "label": group.label,
        "order": group.order,
        "hash": group.hash,
        "classes": len(group.class_sizes),
        "exponent": group.exponent,
        "centre_order": int((group.class_sizes == 1).sum()),
        "derived_order": group.order // int((characters.degrees == 1).sum()),
        "element_orders": element_order_counts(group.element_orders),
        "irreps": [
            {key: getattr(irrep, key) for key in ("name", "degree", "indicator", "kind", "residual")}
            for irrep in group.irreps
        ],
        "blocks": len(group.blocks),
        "min_faithful_real_dim": group.min_faithful_real_dim,
        "min_faithful_blocks": [group.blocks[j].name for j in group.min_faithful_blocks],
        "tensor_rank": tensor_rank_bounds(characters.degrees.tolist()),
    }


def describe_names(group: VerifiedGroup) -> Record:
    """The catalogue's presentation, if the elements are named by words in its generators."""
    if not group.catalogued or group.order == 1:
        return {}
    presentation, images = presented(group)
    is_used = tuple(group.element_names[image] for image in images) == presentation.generators
    return {"presentation": str(presentation)} if is_used else {}


def describe_subgroups(group: VerifiedGroup, limit: int) -> Record:
    """Counts over all classes of subgroups, and a list of the `limit` largest."""
    subgroups = group.subgroups
    largest_first = np.argsort(-subgroups.orders, kind="stable")
    indices = group.order // subgroups.orders[subgroups.core_free]
    return {
        "subgroup_classes": len(subgroups),
        "normal_subgroups": int((subgroups.sizes == 1).sum()),
        "corefree_classes": len(indices),
        "min_corefree_index": int(indices.min()),
        "min_perm_degree": least_permutation_degree(group.characters, subgroups),
        "subgroups": [
            {
                "name": group.subgroup_name(subgroups.members[row]),
                "order": int(subgroups.orders[row]),
                "conjugates": int(subgroups.sizes[row]),
                "core_free": bool(subgroups.core_free[row]),
            }
            for row in largest_first[:limit]
        ],
    }


def describe_table(group: VerifiedGroup) -> Record:
    return {
        "class_names": class_names(class_orders(group)),
        "class_sizes": group.class_sizes.tolist(),
        "power_maps": {str(prime): group.power_map(prime).tolist() for prime in group.primes},
        "character_table": table_texts(group.characters),
    }
