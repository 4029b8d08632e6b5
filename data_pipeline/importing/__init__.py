"""Turning public data sets into catalogues. docs/importing.md has their layouts."""
