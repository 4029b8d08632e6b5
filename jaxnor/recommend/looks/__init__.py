"""Whole outfits: which kinds they have, their assembly, and the smallest swap."""
