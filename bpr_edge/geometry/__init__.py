"""From edges to contours and regions."""
