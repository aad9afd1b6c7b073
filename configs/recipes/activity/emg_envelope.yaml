# The default for electrodes that give a rectified envelope. One small network serves each in turn.
sensor: emg_envelope
window_rows: 30
network:
  front_end: compressed
  layers:
    - {width: 32, taps: 1}
    - {width: 32, taps: 1}
  pooling: none
  outputs: 5
objective:
  name: simclr
  views: {max_rows: 30, gain: 0.05}
replay: {steps: 60, learning_rate: 0.003, max_windows: 48, neighbours: 2}
stages:
  - steps: 1000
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
    new_placements: true
    learning_rate: 0.0005
    schedule: cosine
