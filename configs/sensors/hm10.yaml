# A board that prints lines through an HM-10 or JDY module.
#   755,713,739,700,722,735
# The module's factory 9600 baud carries 960 bytes a second, and these lines need up to 1,550:
# raise the baud rate of both module and board, send two channels, or use `binary` frames.
# Many gadgets advertise this service, so the device goes by its name. Change it with `ble: NAME`.
ble:
  device: HMSoft
  service: "FFE0"
  notify: "FFE1"
  write: "FFE1"
channels: [r1, r2, r3, r4, r5, r6]   # One for each value on a line.
rate_hz: 50
models: [elbow]
