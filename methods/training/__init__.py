"""Training a splat from posed photos."""
