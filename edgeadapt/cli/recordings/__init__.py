"""The commands that work on recorded files."""
