"""What the store means for a study: summaries, trends, reports and exports."""
