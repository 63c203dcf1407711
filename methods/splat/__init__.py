"""Projection and compositing of Gaussians."""

from .devices import Device, device_for
from .evidence import Evidence, accumulate_evidence
from .rules import Rules

__all__ = ["Device", "Evidence", "Rules", "accumulate_evidence", "device_for"]
