"""Scoring models against labels, through the estimators that the daemon runs."""
