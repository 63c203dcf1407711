"""Meshes, rays and similarities, and the checks that a scene's parts share one frame."""
