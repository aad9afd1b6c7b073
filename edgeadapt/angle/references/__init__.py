"""True flexion from a phone, an IMU or a file, lined up with a stretch sensor's readings."""
