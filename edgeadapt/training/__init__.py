"""Workstation only: pre-training and evaluation. Needs the extra `train`."""
