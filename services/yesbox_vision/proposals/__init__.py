"""Boxes that may hold an object of any class, for learning from tags."""
