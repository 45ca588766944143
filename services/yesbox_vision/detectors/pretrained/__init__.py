"""Detectors from transformers, used untrained for the classes that they know."""
