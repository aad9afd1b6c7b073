"""Joint angles: affine self-adaptation in front of a Fourier-encoded LSTM."""
