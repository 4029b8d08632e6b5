"""Synthetic data: a drawn wardrobe and drawn figures."""
