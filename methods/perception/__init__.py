"""Detectors, segmenters, encoders and vision-language models."""
