"""Scoring a detector on labelled frames, and the report."""
