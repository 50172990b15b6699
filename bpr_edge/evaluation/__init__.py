"""Scoring edge maps against truth, and comparing detectors."""
