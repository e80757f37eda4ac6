"""A comparison of two groups, written down with all that is needed to check it. docs/certificates.md has the format."""

from algebra.comparison.invariants import Profile, element_order_counts, tensor_rank_bounds
from algebra.comparison.isomorphism import find_isomorphism
from algebra.comparison.pairs import Bijection, Comparison
from algebra.presentations.presentation import shortest_words
from algebra.verified import VerifiedGroup
from verify import FORMAT
from verify.description import Record, class_orders, presented


def compare(first: VerifiedGroup, second: VerifiedGroup) -> Comparison:
    profiles = (
        Profile(first.characters, lambda: first.subgroups),
        Profile(second.characters, lambda: second.subgroups),
    )
    distinct = Comparison(*profiles)
    if (first.id and second.id and first.id != second.id) or not (first.hash == second.hash or distinct.table):
        return distinct
    isomorphism = find_isomorphism(first, second)
    return distinct if isomorphism is None else Comparison(*profiles, isomorphism)


class _Side:
    def __init__(self, group: VerifiedGroup, profile: Profile) -> None:
        self.group, self.profile = group, profile
        self.presentation, self.images = presented(group)
        self._words = shortest_words(group, self.images)

    def word(self, element: int) -> str:
        return self.presentation.spell(self._words[int(element)])

    def record(self, with_cosets: bool) -> Record:
        group, characters = self.group, self.group.characters
        return {
            "id": group.id and list(group.id),
            "order": group.order,
            "generators": list(self.presentation.generators),
            "relators": list(map(self.presentation.spell, self.presentation.relators)),
            "class_representatives": list(map(self.word, group.class_representatives)),
            "class_sizes": group.class_sizes.tolist(),
            "class_orders": class_orders(group),
            "element_orders": element_order_counts(group.element_orders),
            "power_maps": {str(prime): group.power_map(prime).tolist() for prime in group.primes},
            "values": [list(map(list, terms)) for terms in characters.terms],
            "characters": characters.entries.tolist(),
            "degrees": characters.degrees.tolist(),
            "indicators": characters.indicators.tolist(),
            "min_faithful_real_dim": group.min_faithful_real_dim,
            "tensor_rank": tensor_rank_bounds(characters.degrees.tolist()),
            "cosets": self._cosets() if with_cosets else None,
        }

    def _cosets(self) -> Record:
        profile = self.profile
        indices, degree = profile.coset_scalars
        rows = zip(profile.coset_characters.tolist(), profile.coset_counts.tolist(), strict=True)
        return {
            "corefree_indices": indices,
            "min_perm_degree": degree,
            "templates": [list(map(list, template)) for template in sorted(profile.templates)],
            "characters": [{"values": values, "subgroup_classes": count} for values, count in sorted(rows)],
        }


def _plain(bijection: Bijection | None) -> Record | None:
    return None if bijection is None else {"classes": list(bijection.classes), "irreps": list(bijection.irreps)}


def certify(first: VerifiedGroup, second: VerifiedGroup) -> Record:
    """The certificate, ready for JSON. A witness that is null is the claim that none exists."""
    found = compare(first, second)
    a, b = _Side(first, found.first), _Side(second, found.second)
    names = ("table", "indicators", "strict_set", "strict", "brauer")
    return {
        "format": FORMAT,
        "verdict": found.verdict,
        "strict": bool(found.strict),
        "published_screen": found.published_screen,
        "power_maps_differ": [p for p, x in found.power_maps.items() if not x] if found.table else None,
        "brauer_pair": bool(found.brauer) and found.isomorphism is None,
        "bijection": _plain(found.strict or found.strict_set or found.indicators or found.table),
        "witnesses": {
            "isomorphism": None if found.isomorphism is None else list(map(b.word, found.isomorphism[a.images])),
            **{name: _plain(getattr(found, name)) for name in names},
            "power_maps": {str(prime): _plain(x) for prime, x in found.power_maps.items()},
        },
        "a": a.record(found.compares_cosets),
        "b": b.record(found.compares_cosets),
    }
