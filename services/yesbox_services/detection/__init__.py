"""Runs trained models: mines candidates, ranks them, and detects on request."""
