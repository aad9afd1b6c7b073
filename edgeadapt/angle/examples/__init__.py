"""Setting the scale from true angles: a reference's, earlier wearings', a range or poses."""
