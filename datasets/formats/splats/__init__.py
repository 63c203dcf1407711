"""The file formats of Gaussian splats."""
