"""Converts canonical graphs to what a search compares: node vectors and signatures, in a fitted frame."""
