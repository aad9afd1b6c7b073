"""Scoring angle models, on users' files and on the published protocols."""
