"""From an edge map to curves: mend, walk, place between the pixels, fair, simplify."""
