"""The front end of `photo` and `scan`: a U-Net describes each pixel, and the cover judges it."""
