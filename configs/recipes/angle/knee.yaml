# The default for --joint knee. It suits a knitted sleeve, which relaxes while a bend is held and
# sits much the same at each wearing. default.yaml explains the settings that are not noted here.
method: dense
network:
  taps_s: [2, 1.2, 0.7, 0.4, 0.22, 0.11, 0.05, 0]  # long enough to see the fabric relax
  input_width: 64
  head_width: 64

prior: {members: 4, width: 48, context_width: 32}

uncertainty: {floor_deg: 6, curve_scale: 2, range_scale: 4}

simulation:
  movements: 1200
  pads: 4
  windows: 24
  limited_share: 0.15  # lower is better for free knees, and overstates stiff ones more
  later_share: 0.3
  later_limited_share: 0.05
  # Made-up pauses and holds would lack the relaxation, so only the recorded ones are used.
  unhurried_share: 0
  held_share: 0
  dwell_spread: 0
  blended_share: 0.6
  pace_spread: 0.1
  lag_spread_s: 0.015
  scatter_spread: 0.1
  max_noise: 0.005
  odd_share: 0
  missing_share: 0.02
  # Channels vary one by one. Changing them all alike would hide how far the knee bent.
  pad_gain_spread: 0
  warp_spread: 0
  gain_spread: 0.15
  crosstalk_spread: 0.1
  curve_spread: 0.3
  shape_spread: 0.01
  later_gain_spread: 0.05
  drift_spread: 0.015

loss: absolute

training:
  steps: 1600
  batch: 320
  learning_rate: 0.006
  anneal: true
  weight_decay: 0.3
  descriptor_noise: 1.0

prior_training:
  steps: 800
  batch: 128
  learning_rate: 0.008
  anneal: true
  weight_decay: 0.15
  descriptor_noise: 0.4
  descriptor_dropout: 0.2
