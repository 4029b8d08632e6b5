"""Fashion++: the smallest edit that improves an outfit photo. See docs/editing.md."""
