"""Runs docker-compose.yml as local processes, for machines with no Docker and for the tests."""
