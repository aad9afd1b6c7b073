# OpenBCI Cyton, eight channels, through its USB dongle. Add the port: `serial: /dev/ttyUSB0`.
serial:
  baud: 115200
start:
  - {text: s, wait_s: 0.1}   # Stop, in case it was left streaming.
  - {text: v, wait_s: 1.0}   # Reset, to gain 24 and 250 Hz. It answers with a few lines of text.
  - {text: c, wait_s: 0.1}   # Eight channels. The reset turns a fitted Daisy on.
  # The reset joins every input to SRB2, for EEG. EMG is bipolar, between each channel's two pins.
  # After the channel's number: on, gain 24, electrodes, in the bias, no SRB2, no SRB1.
  - {text: x1060100X, wait_s: 0.1}
  - {text: x2060100X, wait_s: 0.1}
  - {text: x3060100X, wait_s: 0.1}
  - {text: x4060100X, wait_s: 0.1}
  - {text: x5060100X, wait_s: 0.1}
  - {text: x6060100X, wait_s: 0.1}
  - {text: x7060100X, wait_s: 0.1}
  - {text: x8060100X, wait_s: 0.1}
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
