"""The protocol of Meethal et al. 2022: what tags add to a few boxed images."""
