"""Recordings as tables, the way that loggers and spreadsheets save them."""
