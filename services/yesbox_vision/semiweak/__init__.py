"""Meethal et al. 2022, apart from any detector: learning from tags by sampling pseudo boxes."""
