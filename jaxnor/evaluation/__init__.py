"""Ranking and text metrics, their uncertainty, and the run report."""
