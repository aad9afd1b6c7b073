"""The demo: its command, its story and its read-out."""
