"""Curves for machines: paths as lines, arcs and Béziers, in the order of cutting."""
