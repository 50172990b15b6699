"""The work on each file, and the threads or machines that do it."""
