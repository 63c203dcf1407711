"""Folders of posed photos."""
