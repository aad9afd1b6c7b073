# The published method, sized for a Pi: the recipe of `elbow-lstm`. Unlike `paper` it is causal, it
# starts from each wearing's own floor and span, and it trains as `default` does.
method: discrepancy
network:
  taps_s: [0.36, 0.22, 0.13, 0.07, 0.03, 0]  # the window; each tap has a regressor
  input_width: 32
  lstm:
    fourier_periods: [12, 2.5]  # in spans: the paper's is about 2.5, and 12 tells its turns apart
    width: 32
    layers: 2
  head_width: 64

# Infers the range of the calibration movements.
prior: {members: 4, width: 48, context_width: 32}

# Twelve steps. Longer or faster ones make the angles worse.
adaptation: {epochs: 4, max_batches: 3, learning_rate: 0.0035}

# Set so that about 90% of a new wearer's true angles lie within the bound.
uncertainty: {floor_deg: 5, curve_scale: 2, range_scale: 3}

simulation:
  movements: 2500
  pads: 5
  windows: 12
  limited_share: 0.6
  later_share: 0.3
  later_limited_share: 0.5
  unhurried_share: 0.18  # lower is better for brisk bends, and much worse for slow ones
  blended_share: 0.7
  dwell_spread: 0.12
  pace_spread: 0.35
  lag_spread_s: 0.015
  scatter_spread: 0.3
  max_noise: 0.015
  odd_share: 0.3       # lower is better for the wearers trained on, and worse for new ones
  missing_share: 0.02
  pad_gain_spread: 0.08
  gain_spread: 0.11
  crosstalk_spread: 0.05
  warp_spread: 0.32
  curve_spread: 0.13
  shape_spread: 0.02
  later_gain_spread: 0.05
  drift_spread: 0.03

loss: absolute

training:
  steps: 2200
  batch: 320
  learning_rate: 0.006
  anneal: true
  weight_decay: 0.3
  descriptor_noise: 0.65

prior_training:
  steps: 1200
  batch: 128
  learning_rate: 0.008
  anneal: true
  weight_decay: 0.15
  descriptor_noise: 0.2
  descriptor_dropout: 0.1
