"""The two array back ends, and the few kernels that differ between them."""
