"""SQLite: wearers, wearings, samples, estimates, calibrations and events."""
