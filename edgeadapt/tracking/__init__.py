"""The estimator interface and the life cycle of a wearing. No I/O."""
