"""Combinatorial kernels: assignment, edit distance, isomorphism and subgraph matching."""
