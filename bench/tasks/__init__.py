"""Tasks: each owns its prediction type and its scoring."""
