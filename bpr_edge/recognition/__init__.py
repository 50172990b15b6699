"""Patterns, ART-2, supervision, the cover and the model file. Knows vectors, not images."""
