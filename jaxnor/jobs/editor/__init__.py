"""Training, evaluating and reporting the Fashion++ editor."""
