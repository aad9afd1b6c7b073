"""Simulated sensors, for the demo, the benchmarks and the tests."""
