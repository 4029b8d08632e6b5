"""What each long command does, from start to end."""
