"""The services that run the loop."""
