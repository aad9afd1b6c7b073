"""The daemon's tasks and their supervision."""
