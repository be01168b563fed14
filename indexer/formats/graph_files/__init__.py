"""Graph file formats, one module each."""
