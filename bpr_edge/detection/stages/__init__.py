"""The stages that all models share, from smoothing to gap closing."""
