"""Cayley graphs and subgroup lattices, for NetworkX."""

import networkx as nx
import numpy as np

from algebra.errors import WorkLimit
from algebra.group import Group
from algebra.subgroups import Subgroups

MAX_LATTICE = 3000  # classes of subgroups


def cayley_graph(group: Group, generators: list[int]) -> nx.MultiDiGraph:
    graph = nx.MultiDiGraph()
    graph.add_nodes_from(range(group.order))
    graph.add_edges_from((g, int(group.table[g, s]), s) for s in generators for g in range(group.order))
    return graph


def subgroup_lattice(subgroups: Subgroups) -> nx.DiGraph:
    if len(subgroups) > MAX_LATTICE:
        raise WorkLimit(f"work limit reached: a lattice has at most {MAX_LATTICE:,} classes, not {len(subgroups):,}")
    outside = (~subgroups.members).T.astype(np.float32)
    below = np.array([(subgroups.group.conjugates(row) @ outside == 0).any(0) for row in subgroups.members])
    np.fill_diagonal(below, False)
    steps = below.astype(np.float32)
    graph = nx.from_numpy_array(below & (steps @ steps == 0), create_using=nx.DiGraph, edge_attr=None)
    for name, values in (("order", subgroups.orders), ("conjugates", subgroups.sizes)):
        nx.set_node_attributes(graph, dict(enumerate(values.tolist())), name)
    return graph
