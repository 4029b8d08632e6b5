"""A loaded editor: parse a photo, edit its codes, render the result."""
