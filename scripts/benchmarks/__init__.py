"""Benchmarks against competing tools, on the same graphs and the same cores."""
