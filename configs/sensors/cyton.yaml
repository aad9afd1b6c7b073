# OpenBCI Cyton, eight channels, through its USB dongle. Add the port: `serial: /dev/ttyUSB0`.
serial:
  baud: 115200
start:
  - {text: s, wait_s: 0.1}   # Stop, in case it was left streaming.
  - {text: v, wait_s: 1.0}   # Reset, to gain 24 and 250 Hz. It answers with a few lines of text.
  - {text: b}                # Begin.
binary:
  sync: "A0"
  byte_order: big
  fields:
    - {names: [counter], type: uint8}
    - names: [emg_1, emg_2, emg_3, emg_4, emg_5, emg_6, emg_7, emg_8]
      type: int24
      scale: 0.022351744455307063   # 4.5 V / 24 / (2^23 - 1), in microvolts.
    - {skip: 6}
  footer: "C0"
  footer_mask: "F0"   # C0 to CF.
channels: [emg_1, emg_2, emg_3, emg_4, emg_5, emg_6, emg_7, emg_8]
rate_hz: 250
units: uV
ring: false    # True only if the electrodes are spaced evenly, in order, round the limb.
mains_hz: 50   # 60 in most of the Americas.
models: [emg]
