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
objective:
  name: simclr
  projection: [64]
  temperature: 0.1
  views: {kept_share: 0.6, speed: 0.1}
  queue_size: 256
replay: {steps: 3, learning_rate: 0.005, max_windows: 64}
stages:
  - {steps: 300, domain_tasks: 2, windows: 48, contrast: labels, new_placements: true, learning_rate: 0.005, schedule: cosine}
  - {steps: 20, domain_tasks: 2, mixed_tasks: 1, windows: 48, meta: true, contrast: labels, new_placements: true, learning_rate: 0.0005, schedule: cosine, queue_learning_rate: 0.1}
