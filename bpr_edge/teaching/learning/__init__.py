"""From the marks on an image to samples and spheres."""
