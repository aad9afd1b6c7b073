"""Joint angles and activities from wearables, adapted to each wearing without labels."""
