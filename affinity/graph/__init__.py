"""Weights, threshold, influence and communities: NumPy and SciPy, no Spark, no files."""
