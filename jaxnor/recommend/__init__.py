"""A loaded run: search, swaps and comments."""
