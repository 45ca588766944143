"""The default detector: frozen features, a dense head and a crop refiner."""
