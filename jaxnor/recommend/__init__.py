"""A finished run in use: its item index, scoring and comments."""
