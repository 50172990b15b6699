"""From edges to regions: cut the picture into cells along its edges, then merge across weak borders."""
