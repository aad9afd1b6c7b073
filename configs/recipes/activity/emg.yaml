sensor: emg
rate_hz: 200
window_rows: 60
settle_s: 1
network:
  front_end: compressed
  layers:
    - {width: 48, taps: 6, stride: 6}
    - {width: 64, taps: 3, stride: 2}
    - {width: 48, taps: 1}
  pooling: mean
objective:
  name: simclr
  projection: [32]
  temperature: 0.1
  views: {gain: 0.2, channel_gain: 0.05, turn_electrodes: 0.02}
  queue_size: 256
replay: {steps: 3, learning_rate: 0.005, max_windows: 64}
stages:
  - {steps: 1200, domain_tasks: 2, windows: 48, contrast: labels, new_placements: true, learning_rate: 0.005, schedule: cosine}
  - {steps: 20, domain_tasks: 2, mixed_tasks: 1, windows: 48, meta: true, contrast: labels, new_placements: true, learning_rate: 0.0005, schedule: cosine, queue_learning_rate: 0.1}
