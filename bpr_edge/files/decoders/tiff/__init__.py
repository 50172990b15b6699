"""Reading TIFF."""
