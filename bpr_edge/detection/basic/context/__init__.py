"""What surrounds an edge: statistics of cells and of the whole image, and what is learned from them."""
