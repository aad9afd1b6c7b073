"""The SQLite store: recording into it, whose each row is, and erasing and backing it up."""
