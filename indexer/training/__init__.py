"""Trains a frame on graphs that are known to belong together."""
