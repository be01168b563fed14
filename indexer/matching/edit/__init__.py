"""Graph edit distance."""
