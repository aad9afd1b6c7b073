"""Pre-training and evaluation of activity models."""
