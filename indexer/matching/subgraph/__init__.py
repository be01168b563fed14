"""Subgraph matching: screening by path fingerprints, verification by backtracking, and edit distance."""
