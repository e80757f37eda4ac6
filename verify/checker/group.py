"""The claims about one group."""

from collections import Counter
from typing import Any

import numpy as np
import sympy

from algebra.arrays import Integers
from algebra.characters import CharacterTable
from algebra.comparison.invariants import element_order_counts, least_permutation_degree, tensor_rank_bounds
from algebra.faithful import cheapest_faithful
from algebra.group import Group
from algebra.laws.axioms import check_axioms, check_relators
from algebra.laws.characters import check_characters
from algebra.notation.words import parse_relations
from algebra.presentations.enumeration import MAX_STEPS, enumerate_group
from algebra.presentations.presentation import Presentation, Word, evaluate
from algebra.smallgroups import catalogue
from verify.checker.claims import reading, require, whole_numbers
from verify.checker.subgroups import all_subgroups

Record = dict[str, Any]


class StatedGroup:
    """Classes and irreps keep the certificate's order. `established` is what its record ought to say."""

    def __init__(self, name: str, stated: Record) -> None:
        self._name = name
        with reading(f"{name}.relators"):
            self._generators = stated["generators"]
            self.presentation = Presentation(tuple(stated["generators"]), self.words(stated["relators"]))
        with reading(f"{name}.id"):
            if stated["id"] is not None:
                listed = catalogue.presentation(*whole_numbers(stated["id"], 2, 10**6))
                require(
                    listed == self.presentation,
                    f"{name}.id",
                    "the relators are not the catalogue's for this id",
                )
        with reading(f"{name}.relators"):
            table, self.images = enumerate_group(self.presentation, 10 * MAX_STEPS)
            self.group = group = Group(table)
            check_axioms(group)
            check_relators(group, self.presentation, self.images)
        with reading(claim := f"{name}.class_representatives"):
            chosen = np.array(self.elements(stated["class_representatives"]))
            self._classes = group.class_of[chosen]
            require(
                sorted(self._classes) == list(range(len(group.class_sizes))),
                claim,
                "they are not one per class",
            )
            require(chosen[0] == group.identity, claim, "the first is not the identity")
        self.class_of = np.argsort(self._classes)[group.class_of]
        self.power_maps = {prime: self.class_of[group.power(prime)[chosen]] for prime in group.primes}
        with reading(f"{name}.characters"):
            self.values = _reduced(stated["values"], group.order)
            count = len(chosen)
            self.entries = np.array([whole_numbers(row, count, len(self.values)) for row in stated["characters"]])
            self._characters = CharacterTable(group, self.values, self.entries[:, np.argsort(self._classes)])
            check_characters(self._characters)
            require(len(np.unique(self.entries)) == len(self.values), f"{name}.values", "one is never used")
        self._constants = self.values[:, 0].astype(np.int64)[self.entries]  # enough for sums that are rational
        self.degrees = self._constants[:, 0].tolist()
        self.indicators = self._constants @ np.bincount(self.class_of[group.power(2)], minlength=count) // group.order
        self.coset_characters: Counter[tuple[int, ...]] = Counter()

        dimensions = self._constants[:, 0] * np.where(self.indicators == 1, 1, 2)
        faithful = cheapest_faithful(self._characters, self._characters.kernels, dimensions)
        witnesses = ("id", "generators", "relators", "class_representatives", "values", "characters")
        self.established: Record = {key: stated[key] for key in witnesses} | {
            "order": group.order,
            "class_sizes": np.bincount(self.class_of).tolist(),
            "class_orders": group.element_orders[chosen].tolist(),
            "element_orders": element_order_counts(group.element_orders),
            "power_maps": {str(prime): image.tolist() for prime, image in self.power_maps.items()},
            "degrees": self.degrees,
            "indicators": self.indicators.tolist(),
            "min_faithful_real_dim": int(dimensions[list(faithful)].sum()),
            "tensor_rank": tensor_rank_bounds(self.degrees),
            "cosets": None,
        }

    def words(self, texts: list[str]) -> tuple[Word, ...]:
        words = parse_relations(",".join(texts), self._generators)
        if len(words) != len(texts) or not isinstance(texts, list):
            raise ValueError
        return tuple(words)

    def elements(self, words: list[str]) -> list[int]:
        return [evaluate(self.group, self.images.tolist(), word) for word in self.words(words)]

    def establish_cosets(self) -> Record:
        """Count fixed cosets for each class of core-free subgroups."""
        group, sizes = self.group, np.bincount(self.class_of)
        with reading(f"{self._name}.cosets"):
            subgroups = all_subgroups(group)
        templates = set()
        for members in subgroups.members:
            inside = np.bincount(self.class_of[members], minlength=len(sizes))
            if (inside < sizes)[1:].all():
                self.coset_characters[tuple((group.order * inside // (sizes * inside.sum())).tolist())] += 1
                times = (self._constants @ inside // inside.sum()).tolist()
                templates.add(tuple(sorted((d, m) for d, m in zip(self.degrees, times, strict=True) if m)))
        self.established["cosets"] = {
            "corefree_indices": sorted({values[0] for values in self.coset_characters}),
            "min_perm_degree": least_permutation_degree(self._characters, subgroups),
            "templates": [list(map(list, template)) for template in sorted(templates)],
            "characters": [
                {"values": list(values), "subgroup_classes": count}
                for values, count in sorted(self.coset_characters.items())
            ],
        }
        return self.established["cosets"]


def _reduced(values: list[list[list[int]]], order: int) -> Integers:
    """Sums of powers of ζ, as coefficients modulo the cyclotomic polynomial."""
    ring, x = sympy.ring("x", sympy.ZZ)
    modulus = ring(sympy.cyclotomic_poly(order, x.as_expr()))
    coefficients = np.zeros((len(values), modulus.degree()), dtype=np.int16)
    for row, terms in zip(coefficients, values, strict=True):
        powers = whole_numbers([power for power, _ in terms], len(terms), order)
        if len(set(powers)) < len(powers) or not all(type(times) is int and times for _, times in terms):
            raise ValueError
        for (power,), times in (ring({(power,): times for power, times in terms}) % modulus).items():
            row[power] = int(times)
    return coefficients
