"""From arrays of pixels to edge maps. Knows arrays, not files."""
