"""The `Index`: a collection's settings, writes and queries."""
