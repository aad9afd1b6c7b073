"""Activities and gestures: ReplaySSL and a few-shot head."""
