"""The shipped protocols."""
