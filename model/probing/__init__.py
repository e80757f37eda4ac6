"""Looking inside a network, and editing it as it runs. `Network.activations`, `ablate` and `patch` lead here."""
