"""From live readings to angles and repetitions, with a watch on whether the calibration fits."""
