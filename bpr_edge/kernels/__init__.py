"""What compiled loops are built from. Knows nothing of edges."""
