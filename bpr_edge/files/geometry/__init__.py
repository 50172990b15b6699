"""Paths and regions as files."""
