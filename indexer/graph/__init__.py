"""Graphs as users give them (`Graph`), and as the methods see them (`Batch`)."""
