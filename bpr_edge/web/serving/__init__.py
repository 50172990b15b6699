"""Running the app: connections, the queue, memory and metrics."""
