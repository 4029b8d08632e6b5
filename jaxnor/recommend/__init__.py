"""Answering: find the given `items`, `search`, build `looks` with the `stylist`, give `reasons`."""
