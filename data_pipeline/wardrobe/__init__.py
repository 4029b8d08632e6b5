"""The demo wardrobe: a synthetic catalogue, drawn by code from a seed."""
