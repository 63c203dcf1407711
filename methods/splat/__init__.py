"""Projection and compositing of Gaussians."""
