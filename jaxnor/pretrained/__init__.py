"""Pretrained backbones: their weights, and the item features made with them."""
