"""Hands out questions, keeps the answers, and steers the loop."""
