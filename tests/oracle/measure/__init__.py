"""Measures speed and memory on the large cluster."""
