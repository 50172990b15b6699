"""Comparing a detector with Sobel and Canny."""
