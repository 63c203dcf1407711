"""Runs the code in its argument, and prints as JSON what that changed in the process or the working folder.

Each use of the network, and each start of a program, is listed and stopped before it happens.
"""

import json
import logging
import os
import sys
import warnings
from pathlib import Path

import cv2
import numpy as np
import torch
import torchvision  # noqa: F401
from PIL import Image

from splatbench.datasets.threads import thread_count

attempts = []


def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto", "subprocess.Popen"):
        attempts.append(event)
        raise OSError(f"{event} is not allowed here")


def state():
    return {
        "PIL.Image.open": Image.open,
        "PIL limit": Image.MAX_IMAGE_PIXELS,
        "torch.save": torch.save,
        "torch.load": (torch.load, set(torch.serialization.get_safe_globals())),
        "torch threads": torch.get_num_threads(),
        "torch printing": str(torch.arange(60.0)),
        "torch gradients": torch.is_grad_enabled(),
        "NumPy printing": np.get_printoptions(),
        "OpenCV functions": (cv2.imread, cv2.imwrite, cv2.imshow),
        "OpenCV threads": cv2.getNumThreads(),
        "environment": dict(os.environ),
        "warning filters": list(warnings.filters),
        "logging": [(log.level, log.handlers[:]) for log in map(logging.getLogger, ("", "sentry_sdk", "coremltools"))],
        "streams and hooks": (sys.stdout, sys.stderr, sys.excepthook),
        "MLflow": "mlflow" in sys.modules,
        "files": sorted(Path().rglob("*")),
    }


torch.set_num_threads(thread_count())
cv2.setNumThreads(3)
before = state()
sys.addaudithook(refuse)
exec(sys.argv[1])
print(json.dumps([name for name, value in state().items() if value != before[name]] + attempts))
