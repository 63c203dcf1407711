"""Scenes to predictions."""
