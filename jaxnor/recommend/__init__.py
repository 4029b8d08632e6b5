"""Answering with a run: find the given `items`, `search`, build `looks`, and give `reasons`."""
