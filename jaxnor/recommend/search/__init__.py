"""The best items of one kind for some others, after filters, rules and words."""
