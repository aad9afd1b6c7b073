"""The method of Zuo et al. (NeurIPS 2023): a Fourier LSTM behind a self-adapting affine layer."""
