# The default for a stretch or capacitive pad. Training is short, as such recordings are few.
sensor: pad
rate_hz: 30
window_rows: 128
network:
  front_end: compressed
  layers:
    - {width: 32, taps: 4, stride: 2}
    - {width: 64, taps: 4, stride: 2}
    - {width: 64, taps: 4, stride: 2}
    - {width: 96, taps: 3}
  pooling: mean
  outputs: 16
objective:
  name: simclr
  views: {max_rows: 112, speed: 0.1}
replay: {steps: 60, learning_rate: 0.003, max_windows: 48, neighbours: 2}
stages:
  - steps: 150
    domain_tasks: 2
    windows: 48
    contrast: labels
    new_placements: true
    learning_rate: 0.003
    schedule: cosine
  - steps: 12
    meta: true
    domain_tasks: 2
    windows: 48
    contrast: labels
    new_placements: true
    learning_rate: 0.0005
    schedule: cosine
