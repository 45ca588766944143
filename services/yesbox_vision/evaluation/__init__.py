"""Scores a detector against true boxes."""
