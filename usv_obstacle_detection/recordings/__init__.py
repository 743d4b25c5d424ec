"""Bags, videos and folders in; bags out."""
