"""Training, evaluating and reporting a recommender."""
