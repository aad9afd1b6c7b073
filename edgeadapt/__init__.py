"""Joint angles and activities from wearables, adapted to each wearing without labels."""

__version__ = "0.2.0"
