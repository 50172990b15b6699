"""Many files: finding them, naming their results, sharing out the work and keeping the record."""
