"""From edges to regions: cut the image into cells along its edges, then merge across weak borders."""
