"""An object's first view: its parts, and the predicted property beside the true one."""

from typing import Any

import cv2
import numpy as np

from ...datasets.capture import Frame
from ...datasets.objects import UNITS, ObjectScene, PartTruth
from ...methods.contract import Context, Method
from ...methods.observers.contract import Segmenter
from ...methods.physics.mapping import MaterialMethod
from ...methods.physics.shape import Shape, nearest
from ...reports.overlays import class_colours, overlay
from ...reports.pictures import LONG_SIDE, Colour, Kind, Legends, Panel, Pictures

_TICKS = {
    "density": (30, 100, 300, 1000, 3000, 10000),
    "friction": (0.1, 0.2, 0.4, 0.8, 1.6),
    "hardness": (12, 25, 50, 100, 200),
    "stiffness": (0.001, 0.01, 0.1, 1, 10, 100, 1000),
}
"""The scales are fixed, so that pictures of different methods and objects compare."""
_RATIOS = {"÷10": 0.1, "÷3": 1 / 3, "right": 1, "\N{MULTIPLICATION SIGN}3": 3, "\N{MULTIPLICATION SIGN}10": 10}
_LOW_RIGHT_HIGH = np.array([(33, 102, 172), (225, 225, 225), (178, 24, 43)])


def draw(method: Method, prepared: Any, scene: ObjectScene, truth: PartTruth | None, context: Context) -> Pictures:
    assert scene.capture is not None
    first = scene.capture.frames[0]  # Every method that segments has done so on it, so no model is run again.
    frame = first.shrunk_to(2 * LONG_SIDE)
    photo, silhouette = frame.image(), frame.silhouette()
    panels: dict[Kind, Panel] = {"input": Panel("Input", photo)}
    if isinstance(segmenter := getattr(method, "segmenter", None), Segmenter):
        parts = segmenter.at(context).segment(scene, first, context).astype(np.int32) - 1
        parts = cv2.resize(parts, photo.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        panels["masks"] = Panel("Part masks", overlay(photo, parts, class_colours(parts.max() + 2)))
    elif silhouette is not None:
        panels["masks"] = Panel("Silhouette", overlay(photo, silhouette.astype(int) - 1, class_colours(1)))
    name = "density"
    values: dict[Kind, np.ndarray] = {}
    if isinstance(method, MaterialMethod):
        name = method.properties(scene)[0]
        values["prediction"] = _predicted(method, prepared[0], name, scene, frame, context)
    if truth:
        values["truth"] = np.append(truth.values(name), np.nan)[truth.part_map(frame)]
    legends: Legends = {}
    for kind, amounts in values.items():
        panels[kind] = Panel(f"{'True' if kind == 'truth' else 'Predicted'} {name}", _amount_colours(amounts, name))
        ticks = _amount_colours(np.array([_TICKS[name]], float), name)[0]
        legends[f"{name.title()} ({UNITS[name]})"] = _named([f"{tick:g}" for tick in _TICKS[name]], ticks)
    if len(values) == 2:
        panels["error"] = Panel("Predicted / true", _ratio_colours(values["prediction"] / values["truth"]))
        legends["Predicted / true"] = _named(list(_RATIOS), _ratio_colours(np.array(list(_RATIOS.values()))))
    window = _around(silhouette)
    cropped: dict[Kind, Panel] = {kind: Panel(title, pixels[window]) for kind, (title, pixels) in panels.items()}
    return Pictures(cropped, legends, f"Frame {frame.name}.")


def _predicted(
    method: MaterialMethod, findings: Any, name: str, scene: ObjectScene, frame: Frame, context: Context
) -> np.ndarray:
    """(H, W) the value of the point nearest to what each pixel sees; NaN where it sees nothing."""
    view = Shape.of(scene, method.geometry, context.cache).view(frame)
    seen = view.silhouette & (view.distance > 0)
    rays = frame.camera.rays()[seen]
    places = frame.camera.centre + rays * (view.distance[seen] / np.linalg.norm(rays, axis=1))[:, None]
    materials, values = method.weigh(findings, name), np.full(seen.shape, np.nan)
    values[seen] = materials.weights[nearest(findings.points, places)] @ materials.quantities[name].mean
    return values


def _amount_colours(values: np.ndarray, name: str) -> np.ndarray:
    low, high = _TICKS[name][0], _TICKS[name][-1]
    level = np.log(np.nan_to_num(values).clip(low, high) / low) / np.log(high / low)
    colours = cv2.applyColorMap((255 * level).astype(np.uint8), cv2.COLORMAP_VIRIDIS)[..., ::-1]
    return np.where(np.isnan(values)[..., None], np.uint8(255), colours)


def _ratio_colours(ratios: np.ndarray) -> np.ndarray:
    decades = np.log10(np.nan_to_num(ratios).clip(0.1, 10))
    colours = np.stack([np.interp(decades, (-1, 0, 1), channel) for channel in _LOW_RIGHT_HIGH.T], axis=-1)
    return np.where(np.isnan(ratios)[..., None], 255, colours).astype(np.uint8)


def _named(names: list[str], colours: np.ndarray) -> dict[str, Colour]:
    return dict(zip(names, map(tuple, colours.tolist()), strict=True))


def _around(silhouette: np.ndarray | None) -> tuple[slice, ...]:
    """A square about the object, or the whole picture."""
    if silhouette is None or not silhouette.any():
        return slice(None), slice(None)
    ends = [(along.min(), along.max()) for along in np.nonzero(silhouette)]
    half = 0.55 * max(high - low for low, high in ends) + 1
    return tuple(slice(max(0, int((low + high) / 2 - half)), int((low + high) / 2 + half)) for low, high in ends)
