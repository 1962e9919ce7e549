"""Benchmarks and scoring on real stacks. Run them with tools/python -m tools.measure.NAME."""
