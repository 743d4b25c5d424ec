"""Timings, and trials on the rendered sea."""
