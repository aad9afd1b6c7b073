# The default for raw EMG. The front end turns a window into one row of levels and correlations.
sensor: emg
rate_hz: 200
window_rows: 60
settle_s: 1
network:
  front_end: compressed
  layers:
    - {width: 128, taps: 1}
    - {width: 96, taps: 1}
  pooling: mean
  outputs: 32
objective:
  name: simclr
  views: {max_rows: 56, gain: 0.1}
replay: {steps: 60, learning_rate: 0.003, max_windows: 48, neighbours: 2}
stages:
  - steps: 3000
    domain_tasks: 2
    windows: 64
    contrast: labels
    examples_span_s: 3
    new_placements: true
    learning_rate: 0.003
    schedule: cosine
  - steps: 12
    meta: true
    domain_tasks: 2
    windows: 48
    contrast: labels
    examples_span_s: 3
    new_placements: true
    learning_rate: 0.0005
    schedule: cosine
