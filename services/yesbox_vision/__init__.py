"""Detection algorithms. Nothing here knows about services, storage or the SDK."""
