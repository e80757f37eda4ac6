"""Planted sieves that several test files share."""

from functools import cache

import numpy as np

from instruments.explain import explain
from model.planted.sieve import cutting_blocks, planted_sieve
from tests.helpers import group


@cache
def planted(name):
    return planted_sieve(group(name), cutting_blocks(group(name)))


@cache
def explained(name):
    return explain(planted(name).network, group(name))


def logits_of(network):
    n = len(network.embedding)
    return network.run().logits.numpy().reshape(n, n, n).astype(float)


def characters(g, block):
    """[a, b, c]: the real part of χ((ab)⁻¹c)."""
    return g.blocks[block].irrep.character.real[g.table[g.inverse[g.table]]]


def scores_of(record):
    """[i, j, k], straight from the definition of program.json."""
    terms = record["terms"]
    return sum(term["weight"] * np.einsum("i,j,k->ijk", term["a"], term["b"], term["c"]) for term in terms)
