"""The front end of `basic`: the 3×3 window around each pixel is tested against the cover."""
