"""The detectors that a project can train."""

DETECTOR_NAMES = ("quick",)
