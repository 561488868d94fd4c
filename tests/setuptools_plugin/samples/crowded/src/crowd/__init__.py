"""Extension modules only."""
