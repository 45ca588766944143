"""What the services that run models share: stored pictures, features, and their failures."""
