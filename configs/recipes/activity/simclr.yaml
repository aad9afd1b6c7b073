# The paper's plain SimCLR baseline: no MetaSSL, no queue and no replay.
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
replay: {steps: 0, learning_rate: 0.001}
head: linear
features: false
stages:
  - epochs: 100
    mixed_tasks: 1
    windows: 1024
    learning_rate: 0.001
    schedule: cosine
    weight_decay: 0.0001
