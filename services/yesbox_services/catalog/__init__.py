"""Projects, their classes and their images."""
