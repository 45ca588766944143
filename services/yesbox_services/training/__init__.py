"""Training jobs, model versions and evaluation."""
