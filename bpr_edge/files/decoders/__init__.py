"""One decoder for each kind of file. `bpr_edge.files.kinds` says which one reads what."""
