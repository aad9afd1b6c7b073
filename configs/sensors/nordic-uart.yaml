# Any board that prints lines over the Nordic UART service: nRF52, ESP32, Bluefruit.
#   755,713,739,700,722,735
# This takes the first device that advertises the service. Pick yours with `ble: NAME`.
ble:
  service: 6e400001-b5a3-f393-e0a9-e50e24dcca9e
  notify: 6e400003-b5a3-f393-e0a9-e50e24dcca9e
  write: 6e400002-b5a3-f393-e0a9-e50e24dcca9e
channels: [r1, r2, r3, r4, r5, r6]   # One for each value on a line.
rate_hz: 50
models: [elbow]
