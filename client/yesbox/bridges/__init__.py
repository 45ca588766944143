"""Hands what the client has read to the algorithms, which a light install lacks."""
