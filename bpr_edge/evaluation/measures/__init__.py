"""How well one map agrees with its truth."""
