"""The networks of Fashion++."""
