"""Reading and writing each kind of row."""
