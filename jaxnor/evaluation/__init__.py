"""Metrics of rankings, outfits and comments, and their uncertainty."""
