"""Point sets, outlines and images."""
