# Compact and causal. It trains through the calibration step, on wearings simulated from yours.
network:
  taps_s: [0.36, 0.22, 0.13, 0.07, 0.03, 0]  # the window; each tap has a regressor
  fourier_periods: [32, 3]                   # in calibrated spans
  input_width: 32
  lstm_width: 32
  lstm_layers: 1
  head_width: 32

# Infers the range of the calibration movements.
prior: {members: 6, width: 48, context_width: 32}

# The discrepancy loss fits one batch, and is applied only if it halves on another. With a lower
# bar it made more recordings worse than better.
adaptation:
  epochs: 3
  max_batches: 2
  learning_rate: 0.01
  min_improvement: 0.5

# Set so that about 90% of a new wearer's true angles lie within the bound.
uncertainty_scale: 2.5
uncertainty_floor_deg: 5

simulation:
  wearings: 2000
  windows: 40
  limited_share: 0.6   # lower is better for healthy arms, and overstates stiff ones
  beyond_share: 0.15
  missing_share: 0.02
  odd_share: 0.35      # lower is better for the wearers trained on, and worse for new ones
  pad_gain_spread: 0.09
  channel_gain_spread: 0.12
  curve_spread: 0.15
  dwell_spread: 0.25
  pace_spread: 0.3
  lag_spread_s: 0.015
  max_noise: 0.03
  affine_spread: 0.07

loss: absolute

training:
  steps: 1400
  batch: 192
  learning_rate: 0.006
  anneal: true
  weight_decay: 0.01
  descriptor_noise: 0.9

prior_training:
  steps: 700
  batch: 96
  learning_rate: 0.008
  anneal: true
  weight_decay: 0.05
  descriptor_noise: 0.25
