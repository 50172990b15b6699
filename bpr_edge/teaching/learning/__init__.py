"""From marked examples to a lesson. Knows vectors, not images."""
