"""Reads cameras, detects on their newest frames, and keeps those that are worth judging."""
