# Compact and causal. It trains through the calibration step, on simulated wearings.
network:
  taps_s: [0.36, 0.22, 0.13, 0.07, 0.03, 0]  # the window; each tap has a regressor
  fourier_periods: [32, 4]                   # in calibrated spans
  input_width: 32
  lstm_width: 32
  lstm_layers: 1
  head_width: 32

prior: {members: 4, width: 48, context_width: 32}

adaptation:
  epochs: 3
  max_batches: 2
  learning_rate: 0.01
  min_improvement: 0.2

uncertainty_scale: 2.5
uncertainty_floor_deg: 5

simulation:
  wearings: 2000
  windows: 40
  limited_share: 0.6
  beyond_share: 0.2
  missing_share: 0.03
  odd_share: 0.35
  pad_gain_spread: 0.08
  channel_gain_spread: 0.12
  curve_spread: 0.18
  dwell_spread: 0.25
  pace_spread: 0.35
  lag_spread_s: 0.015
  max_noise: 0.033
  affine_spread: 0.07

loss: absolute
training:
  {steps: 1400, batch: 192, learning_rate: 0.006, anneal: true, weight_decay: 0.01, descriptor_noise: 0.7}
prior_training:
  {steps: 1000, batch: 96, learning_rate: 0.008, anneal: true, weight_decay: 0.05, descriptor_noise: 0.2}
