"""What lets one definition of a network run in NumPy on the device and in PyTorch for training."""
