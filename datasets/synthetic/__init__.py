"""Seeded generators of simulated scenes, written in the real datasets' layouts."""
