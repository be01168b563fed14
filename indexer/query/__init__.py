"""Queries: one module for each kind, and the distance methods."""
