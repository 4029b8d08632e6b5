"""The run and index formats. docs/formats.md describes them."""
