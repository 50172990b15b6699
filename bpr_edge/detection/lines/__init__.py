"""The ``lines`` model: one line down the middle of each stroke, where the others find its two edges."""
