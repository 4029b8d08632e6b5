"""Weights and item features in, scores and comments out, in fixed shapes."""
