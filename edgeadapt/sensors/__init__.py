"""Sensor links, frame decoders and the sample clock."""
