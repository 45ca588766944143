"""The papers' experiments, on a user's own data."""
