"""The commands for wearers and for what is stored."""
