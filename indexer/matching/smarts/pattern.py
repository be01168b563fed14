"""A SMARTS query as a `Pattern`.

Each atom's expression is evaluated once for each atom type. A recursive primitive is a pattern of its own,
matched at the atoms whose type leaves the expression undecided. Where types cannot decide a primitive, the
pattern matches a superset of the molecules, and is not `is_exact`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NamedTuple, Self

import numpy as np

from indexer.kernels import Array, compute_offsets
from indexer.matching.smarts.molecules import DATIVE
from indexer.matching.smarts.primitives import Primitive
from indexer.matching.subgraph.domains import Restrictions
from indexer.matching.subgraph.graphs import Costs, build_typed_graphs
from indexer.matching.subgraph.labels import encode_values
from indexer.matching.subgraph.library import Library, Pattern, allocate_costs, check_pattern_size
from indexer.matching.subgraph.search import SubgraphSearch
from indexer.matching.subgraph.verification import filter_anchors

type Leaf = Primitive | SmartsPattern


class Expression(NamedTuple):
    operands: tuple[Expression | Leaf, ...]
    is_conjunction: bool
    is_negated: bool


@dataclass(frozen=True, eq=False)
class SmartsPattern(Pattern):
    atoms: tuple[Expression, ...]
    """By node type."""
    bonds: tuple[Expression, ...]
    is_exact: bool

    @classmethod
    def from_json(cls, molecule: dict[str, Any], use_chirality: bool) -> Self:
        """Convert a query molecule in RDKit's JSON format."""
        check_pattern_size("the SMARTS", len(molecule["atoms"]), len(molecule["bonds"]))
        [queries] = (item for item in molecule["extensions"] if item["name"] == "rdkitQueries")
        node_types, atoms = _read_expressions(queries["atomQueries"], use_chirality)
        bond_types, bonds = _read_expressions(queries.get("bondQueries", []), use_chirality)
        edges = np.array([bond["atoms"] for bond in molecule["bonds"]])
        graph = build_typed_graphs(np.array([0, len(node_types)]), node_types, edges, bond_types.repeat(2))
        has_direction_or_stereo = any(
            item.get("bo") == DATIVE or (use_chirality and "stereo" in item)
            for item in molecule["atoms"] + molecule["bonds"]
        )
        is_exact = all(leaf.is_exact for expression in atoms + bonds for leaf in _list_leaves(expression))
        return cls(graph, atoms, bonds, is_exact and not has_direction_or_stereo)

    def compute_costs(self, library: Library, induced: bool) -> Costs:
        def compute_rows(expressions: tuple[Expression, ...], table: Array) -> Array:
            costs = allocate_costs(len(expressions), len(table))
            for row, expression in zip(costs, expressions, strict=True):
                row[:] = ~_evaluate_on_types(expression, table)
            return costs

        return Costs(
            compute_rows(self.atoms, library.node_table), compute_rows(self.bonds, library.arc_table)
        )

    def compute_restrictions(self, library: Library, rows: Array) -> Restrictions:
        types = [index for index, atom in enumerate(self.atoms) if _is_recursive(atom)]
        if not types:
            return Restrictions()
        graphs = library.topology
        sizes = graphs.get_node_counts(rows)
        offsets = compute_offsets(sizes)
        node_types = graphs.node_types[
            np.arange(offsets[-1]) + np.repeat(graphs.node_offsets[rows] - offsets[:-1], sizes)
        ]
        masks = [_evaluate_on_atoms(self.atoms[index], library, rows, node_types) for index in types]
        return Restrictions(np.array(types), np.array(masks))


def _read_expressions(
    queries: list[dict[str, Any]], use_chirality: bool
) -> tuple[Array, tuple[Expression, ...]]:
    """Return the type of each query, and the expression of each type."""
    first_indices = [queries.index(query) for query in queries]
    types, distinct_indices = encode_values(first_indices)
    return types, tuple(_read_expression(queries[index], use_chirality) for index in distinct_indices)


def _read_expression(query: dict[str, Any], use_chirality: bool) -> Expression:
    """Convert a query tree. RDKit nests n alternatives n deep, so those are read without recursion."""
    is_conjunction, is_negated = query["descr"].endswith("And"), query.get("negated", False)
    if "subquery" in query:
        return Expression((SmartsPattern.from_json(query["subquery"], use_chirality),), True, is_negated)
    if "children" not in query:
        return Expression((Primitive.from_json(query),), True, is_negated)
    operands, pending = [], list(query["children"])
    while pending:
        child = pending.pop()
        if child["descr"] == query["descr"] and not child.get("negated"):
            pending += child["children"]
        else:
            operands.append(_read_expression(child, use_chirality))
    return Expression(tuple(operands), is_conjunction, is_negated)


def _list_leaves(expression: Expression) -> Iterator[Leaf]:
    for operand in expression.operands:
        yield from _list_leaves(operand) if isinstance(operand, Expression) else [operand]


def _is_recursive(expression: Expression) -> bool:
    return any(isinstance(leaf, SmartsPattern) for leaf in _list_leaves(expression))


def _evaluate(
    expression: Expression, evaluate_leaf: Callable[[Leaf, bool], Array], is_upper_bound: bool
) -> Array:
    """Return a superset of the matches if `is_upper_bound`, and otherwise a subset."""
    is_upper_bound ^= expression.is_negated
    masks = (
        _evaluate(operand, evaluate_leaf, is_upper_bound)
        if isinstance(operand, Expression)
        else evaluate_leaf(operand, is_upper_bound)
        for operand in expression.operands
    )
    mask = reduce(np.logical_and if expression.is_conjunction else np.logical_or, masks)
    return ~mask if expression.is_negated else mask


def _evaluate_on_types(expression: Expression, table: Array) -> Array:
    """Return a mask of the types in `table` that may satisfy the expression."""
    return _evaluate(expression, partial(_evaluate_leaf_on_types, table), True)


def _evaluate_leaf_on_types(table: Array, leaf: Leaf, is_upper_bound: bool) -> Array:
    if isinstance(leaf, Primitive) and leaf.is_exact:
        return leaf.evaluate(table)
    if isinstance(leaf, SmartsPattern) and is_upper_bound:
        return _evaluate_on_types(leaf.atoms[0], table)
    return np.full(len(table), is_upper_bound)


def _evaluate_on_atoms(expression: Expression, library: Library, rows: Array, node_types: Array) -> Array:
    """Return a mask of the atoms of `rows`, whose types are `node_types`, that may satisfy the expression."""
    is_possible = _evaluate_on_types(expression, library.node_table)

    def evaluate_leaf(leaf: Leaf, is_upper_bound: bool) -> Array:
        type_mask = _evaluate_leaf_on_types(library.node_table, leaf, is_upper_bound or leaf.is_exact)
        mask: Array = (type_mask & is_possible)[node_types]
        if isinstance(leaf, SmartsPattern) and mask.any():
            filter_anchors(SubgraphSearch(leaf, library).build_problem(rows), mask)
        return mask

    return _evaluate(expression, evaluate_leaf, True)
