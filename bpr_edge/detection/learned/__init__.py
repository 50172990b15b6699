"""The front end of `photo` and `scan`: a filter bank describes each pixel, and the cover judges it."""
