"""Decoders from bytes to samples. They do no I/O."""
