"""What every service stands on: settings, records, objects, events and the gRPC server."""
