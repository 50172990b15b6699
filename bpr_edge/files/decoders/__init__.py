"""One decoder for each kind of file. `bpr_edge.files.kinds` says which one reads what."""

import logging

# What these log is either harmless or raised with the file's name as well; keep it off standard error.
for _library in ("tifffile", "imagecodecs"):
    logging.getLogger(_library).addHandler(logging.NullHandler())
