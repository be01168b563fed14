"""Writes: one transaction, and a module for each operation."""
