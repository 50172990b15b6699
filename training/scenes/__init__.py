"""What `basic` learns from: drawn scenes, whose truth is known by construction, and labelled images."""
