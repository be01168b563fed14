"""How good the neighbours are: recall, precision and learning curves."""
