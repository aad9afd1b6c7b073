"""Where a sensor's bytes come from: BLE, a serial port or a replayed table."""
