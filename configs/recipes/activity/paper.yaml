# SelfReplay with SimCLR: the published networks and settings. It uses no labels.
# The rates are the authors' for ICHAR. Expect many hours on a processor.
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
  name: simclr
  projection: [256, 128, 50]
  temperature: 0.1
  views: [noise, scaling, negation, reversal, time_warp, segment_shuffle, rotation, channel_shuffle]
  queue_size: 1024
replay: {steps: 10, learning_rate: 0.001}
head: linear
features: false
stages:
  - steps: 5000
    domain_tasks: 8
    mixed_tasks: 4
    windows: 128
    meta: true
    learning_rate: 0.005
    queue_learning_rate: 0.1
