"""Readers of labelled frames: masks and boxes."""
