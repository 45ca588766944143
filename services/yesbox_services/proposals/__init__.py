"""Regions that need no training on the project."""
