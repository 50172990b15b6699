"""Training a model on files, and describing one."""
