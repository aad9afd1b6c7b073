# SelfReplay with contrastive predictive coding: the published networks, and the rates for ICHAR.
# Its replay needs more memory than a Pi Zero 2 W has.
sensor: imu
window_rows: 256
network:
  front_end: raw
  layers:
    - {width: 32, taps: 8, stride: 4}
    - {width: 64, taps: 4, stride: 2}
    - {width: 128, taps: 2}
    - {width: 256, taps: 1}
  context_taps: [2, 3, 4, 5, 6]
  pooling: mean
  dropout: 0.2
objective:
  name: cpc
  first_horizon: 4
  horizons: 12
  negatives: 15
replay: {steps: 30, learning_rate: 0.005}
head: linear
features: false
stages:
  - steps: 5000
    domain_tasks: 8
    mixed_tasks: 4
    windows: 128
    meta: true
    learning_rate: 0.001
    weight_decay: 0.0001
