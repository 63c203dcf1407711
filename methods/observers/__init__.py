"""The models that physics methods question, and their simulated twins."""
