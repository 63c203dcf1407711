"""Trains a small YOLO26 with Ultralytics' own trainer, and stores what Ultralytics' own predictor then finds.

Usage: train_yolo.py FOLDER, which holds data.yaml, images/, labels/ and probes.npz. It is a process of its own, as
Ultralytics changes the process that imports it.
"""

import os
import sys
from pathlib import Path

folder = Path(sys.argv[1])
os.chdir(folder)
os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=str(folder))
(folder / "Ultralytics").mkdir()
(folder / "Ultralytics" / "Arial.ttf").touch()  # Else the trainer downloads a font.

import numpy as np  # noqa: E402
import ultralytics  # noqa: E402
import yaml  # noqa: E402
from ultralytics.utils import ROOT, torch_utils  # noqa: E402

torch_utils.NUM_THREADS = 1
ultralytics.settings.update({name: False for name, value in ultralytics.settings.items() if value is True})
design = yaml.safe_load((ROOT / "cfg/models/26/yolo26-seg.yaml").read_text(encoding="utf-8"))
design["scales"] = {"n": [0.25, 0.25, 256]}
Path("small-yolo26n-seg.yaml").write_text(yaml.safe_dump(design), encoding="utf-8")

no_augmentation = dict.fromkeys(["hsv_h", "hsv_s", "hsv_v", "translate", "scale", "fliplr", "mosaic"], 0.0)
ultralytics.YOLO("small-yolo26n-seg.yaml").train(
    data="data.yaml",
    imgsz=96,
    rect=True,
    epochs=10,
    batch=4,
    nbs=4,
    optimizer="AdamW",
    lr0=0.005,
    lrf=0.1,
    cls=2.0,
    warmup_epochs=0,
    mask_ratio=2,
    pretrained=False,
    amp=False,
    plots=False,
    val=False,
    workers=0,
    device="cpu",
    project=str(folder),
    name="trained",
    **no_augmentation,
)

model = ultralytics.YOLO("trained/weights/last.pt")
found = {}
for name, rgb in np.load("probes.npz").items():
    (result,) = model.predict(rgb[..., ::-1].copy(), retina_masks=True, conf=0.05, device="cpu")
    found[f"{name} boxes"] = result.boxes.data.numpy()
    found[f"{name} masks"] = np.zeros((0, *rgb.shape[:2])) if result.masks is None else result.masks.data.numpy()
np.savez("predicted.npz", **found)
