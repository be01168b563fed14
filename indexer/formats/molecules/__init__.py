"""Molecules, read with RDKit."""
