# The Myo armband, with no dongle. Owners rename theirs, so this takes the first that it finds.
ble:
  service: d5060001-a904-deb9-4748-2c7f4a124842
  notify:   # It sends on these four in turn.
    - d5060105-a904-deb9-4748-2c7f4a124842
    - d5060205-a904-deb9-4748-2c7f4a124842
    - d5060305-a904-deb9-4748-2c7f4a124842
    - d5060405-a904-deb9-4748-2c7f4a124842
  write: d5060401-a904-deb9-4748-2c7f4a124842
start:
  - {hex: "09 01 01"}         # Never sleep.
  - {hex: "01 03 02 00 00"}   # Filtered EMG, and nothing else.
binary:   # No sync bytes: each notification is one frame, of two samples.
  fields:
    - {names: [emg_1, emg_2, emg_3, emg_4, emg_5, emg_6, emg_7, emg_8], type: int8, repeat: 2}
channels: [emg_1, emg_2, emg_3, emg_4, emg_5, emg_6, emg_7, emg_8]
rate_hz: 200
units: counts
ring: true
mains_hz: 50   # 60 in most of the Americas.
models: [emg]
