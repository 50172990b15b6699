"""The recipes behind the learned models. They need PyTorch; the package does not."""
