"""From arrays of pixels to edges, paths and regions. Knows arrays, not files."""
