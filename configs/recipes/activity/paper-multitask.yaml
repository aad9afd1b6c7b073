# SelfReplay with multi-task learning: the published networks, and the rates for ICHAR.
sensor: imu
window_rows: 256
network:
  front_end: raw
  layers:
    - {width: 32, taps: 24}
    - {width: 64, taps: 16}
    - {width: 96, taps: 8}
  pooling: max
  dropout: 0.1
objective:
  name: multitask
  hidden: 256
  transformations:
    [noise, scaling, negation, reversal, time_warp, segment_shuffle, rotation, channel_shuffle]
replay: {steps: 10, learning_rate: 0.01}
head: linear
features: false
stages:
  - steps: 5000
    domain_tasks: 8
    mixed_tasks: 4
    windows: 128
    meta: true
    learning_rate: 0.001
