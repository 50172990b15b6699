"""From an edge map to contours: clean, walk, place between the pixels, smooth, simplify."""
