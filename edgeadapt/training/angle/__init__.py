"""Pre-training and evaluation of angle models."""
