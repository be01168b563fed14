"""Molecules and SMARTS as libraries and patterns for subgraph matching, with RDKit's semantics."""
