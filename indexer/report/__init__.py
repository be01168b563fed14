"""Results as HTML reports, charts and text. Reports use only the public `Index` API."""
