# The published method, with the settings of the authors' code. It is slow, and its estimates are
# 0.1 s late. For the paper's ablations, copy this file and change a line marked "switch".
method: discrepancy
network:
  taps_s: [0.18, 0.16, 0.14, 0.12, 0.10, 0.08, 0.06, 0.04, 0.02, 0]  # ten rows at 50 Hz
  low_pass_hz: 3
  delay_s: 0.1
  input_width: 128
  lstm:
    fourier_periods: [1]  # switch: [] for no Fourier encoding
    width: 256
    layers: 3
  head_width: 128

fixed_scaling: {offset: 680, span: 240}

# switch: `network` for no affine layer; `affine_with_labels` for the supervised bound
tune: affine

adaptation:
  loss: sequence  # switch: `naive` for equation 10
  alpha: 0.5
  epochs: 50      # switch: 0 for no adaptation
  batch_windows: 128
  max_batches: 50
  learning_rate: 0.001
  weight_decay: 0.0001

# The published network does not estimate its error. This is a fixed, rough bound.
uncertainty: {floor_deg: 30, curve_scale: 0, range_scale: 0}

loss: squared
training: {epochs: 30, batch: 128, learning_rate: 0.001}
