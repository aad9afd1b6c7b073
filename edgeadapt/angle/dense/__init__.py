"""The default method: a small dense network that is told the range of a wearing's bends."""
