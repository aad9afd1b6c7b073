# The default elbow pad: six stretch sensors at 50 Hz, as lines of text over Nordic UART.
#   17,755,713,739,700,722,735
# The published pad's own protocol is unknown. docs/boards.md has a sketch that sends this one.
ble:
  device: ElbowPad*   # A name or an address; * stands for anything. The UUIDs default to Nordic UART.
text:
  columns: [counter, r1, r2, r3, r4, r5, r6]
  counter_wraps_at: 256
channels: [r1, r2, r3, r4, r5, r6]
rate_hz: 50
units: counts
models: [elbow]
