"""Scoring activity models: the protocols, the classical baseline and the reports."""
