# WitMotion WT901BLE. Its UUIDs end in 9a34fb, not the standard 9b34fb, so they are written in full.
ble:
  device: WT901*
  service: 0000ffe5-0000-1000-8000-00805f9a34fb
  notify: 0000ffe4-0000-1000-8000-00805f9a34fb
  write: 0000ffe9-0000-1000-8000-00805f9a34fb
start:   # The write is unlocked and saved, as in the maker's SDK, so the sensor keeps it.
  - {hex: "FF AA 69 88 B5", wait_s: 0.1}   # Unlock.
  - {hex: "FF AA 03 08 00", wait_s: 0.1}   # 50 Hz.
  - {hex: "FF AA 00 00 00", wait_s: 0.1}   # Save.
binary:
  sync: "55 61"
  other_syncs: ["55 71"]   # Replies to reading a register.
  byte_order: little
  fields:
    - {names: [acc_x, acc_y, acc_z], type: int16, scale: 0.00048828125}      # 16 g in 32,768.
    - {names: [gyro_x, gyro_y, gyro_z], type: int16, scale: 0.06103515625}   # 2,000 degrees/s.
    - {names: [roll, pitch, yaw], type: int16, scale: 0.0054931640625}       # 180 degrees.
# `models: [imu6]` adds gyro_x, gyro_y and gyro_z. Add them too for a reference for angles.
channels: [acc_x, acc_y, acc_z]
rate_hz: 50
rate_remedy: >-
  The preset has saved 50 Hz in the sensor, but some firmware takes a new rate only after a power
  cycle. Switch the sensor off and on.
units: g,deg/s
models: [imu]
