"""Graphs and metadata in tables."""
