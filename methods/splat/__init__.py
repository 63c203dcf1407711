"""Projection and compositing of Gaussians. The rasteriser for torch is in `differentiable`."""

from .devices import Device, device_for
from .evidence import Evidence, accumulate_evidence
from .rendering import Picture, render
from .rules import Rules

__all__ = ["Device", "Evidence", "Picture", "Rules", "accumulate_evidence", "device_for", "render"]
