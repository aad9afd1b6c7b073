# The default for accelerometers: a compact encoder, a warm start, then MetaSSL.
# It learns from labels where the recordings have them.
sensor: imu
rate_hz: 25
window_rows: 96
network:
  front_end: compressed
  layers:
    - {width: 32, taps: 4, stride: 2}
    - {width: 64, taps: 4, stride: 2}
    - {width: 64, taps: 4, stride: 2}
    - {width: 96, taps: 3}
  pooling: mean
  outputs: 64
objective:
  name: simclr
  views: {max_rows: 80, speed: 0.05, gain: 0.05, tilt_deg: 3}
replay: {steps: 60, learning_rate: 0.003, max_windows: 48, neighbours: 2}
stages:
  - steps: 2200
    domain_tasks: 2
    windows: 48
    contrast: labels
    new_placements: true
    learning_rate: 0.005
    schedule: cosine
  - steps: 12
    meta: true
    domain_tasks: 2
    windows: 48
    contrast: labels
    examples_span_s: 30
    new_placements: true
    learning_rate: 0.0005
    schedule: cosine
