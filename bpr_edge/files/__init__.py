"""From image files to pixels as a viewer shows them, and from results to files."""
