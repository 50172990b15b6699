"""Shapes: the closed figures that edges enclose, with their holes, and their measurements."""
