"""Read-only queries of a stored graph."""
