# WitMotion WT901 or JY901, at its factory baud rate. Add the port: `serial: /dev/ttyUSB0`.
serial:
  baud: 9600
start:   # Each write is unlocked and saved, as in the maker's SDK, so the sensor keeps it.
  - {hex: "FF AA 69 88 B5", wait_s: 0.1}   # Unlock.
  - {hex: "FF AA 02 02 00", wait_s: 0.1}   # Acceleration alone: more does not fit in 9600 baud.
  - {hex: "FF AA 00 00 00", wait_s: 0.1}   # Save.
  - {hex: "FF AA 69 88 B5", wait_s: 0.1}   # Unlock.
  - {hex: "FF AA 03 08 00", wait_s: 0.1}   # 50 Hz.
  - {hex: "FF AA 00 00 00", wait_s: 0.1}   # Save.
binary:
  sync: "55 51"
  other_syncs: ["55 50", "55 52", "55 53", "55 54", "55 55", "55 56", "55 57", "55 58", "55 59",
                "55 5A", "55 5F"]
  byte_order: little
  fields:
    - {names: [acc_x, acc_y, acc_z], type: int16, scale: 0.00048828125}   # 16 g in 32,768.
    - {names: [temperature], type: int16, scale: 0.01}
  checksum: sum8
channels: [acc_x, acc_y, acc_z]
rate_hz: 50
rate_remedy: >-
  The preset has saved 50 Hz in the sensor, but some firmware takes a new rate only after a power
  cycle. Switch the sensor off and on.
units: g
models: [imu]
