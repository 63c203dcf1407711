"""Users' own labelled scenes: a folder for each, with a capture and a PLY whose vertices carry labels."""

from pathlib import Path

from pydantic import Field

from .captures_truth import CapturesTruth
from .class_map import OwnClassMap, load_own_classes
from .errors import InputError, refuse_missing
from .formats.captures.capture_folder import read_capture
from .formats.mesh_ply import check_mesh
from .formats.stems import StemIndex, natural_key, scene_folders
from .options import InputPath
from .semantic import SemanticDataset, SemanticScene
from .splat_file import find_splat

_LABELS_FOLDER = "labels"


class Captures(SemanticDataset):
    """Your own posed photos, scored against a labelled mesh or point cloud."""

    root: InputPath
    """The folder of scenes."""
    classes: OwnClassMap
    """A map from the files' values to names, such as `{1: teddy bear, 2: bed}`; or a class list, by its labels."""
    mesh: str = "mesh.ply"
    """The labelled mesh or point cloud, within each scene's folder."""
    field: str = "label"
    """The vertex property that holds the values."""
    unannotated: tuple[int, ...] = ()
    """The values of vertices that nobody labelled, beside the negative ones. Other unlisted values are background."""
    labels: str | None = None
    """Each scene's folder of label images: by default `labels`, and without it they are rendered from the mesh."""
    max_side: int = Field(1600, ge=16)
    """Frames are shrunk until their long side is at most this."""
    downscale: float = Field(1, ge=1)
    """Training and voting use the frames' size divided by this."""
    metric: bool = False
    """Whether lengths are metres. Those of photogrammetry are not, and radii then come from the splat's spacing."""

    def available(self) -> list[str]:
        if (self.root / self.mesh).is_file():
            raise InputError(f"{self.root}: this is one scene; `root` is the folder above it, which holds the scenes")
        return sorted((folder.name for folder in scene_folders(self.root)), key=natural_key)

    def scene(self, scene_id: str) -> SemanticScene:
        folder = self.root / scene_id
        capture = read_capture(folder)
        refuse_missing(folder, "photo", capture.missing)
        longest = max(camera.long_side for camera in capture.cameras)
        return SemanticScene(
            id=scene_id,
            capture=capture.downscaled(max(1, longest / self.max_side)),
            classes=load_own_classes(self.classes),
            mesh=self._mesh(folder),
            splat=find_splat(self.splat, scene_id, folder),
            downscale=self.downscale,
            metric=self.metric,
        )

    def truth(self, scene_id: str) -> CapturesTruth:
        folder, images = self.root / scene_id, None
        if self.labels or (folder / _LABELS_FOLDER).is_dir():
            index = StemIndex(folder / (self.labels or _LABELS_FOLDER))
            names = [frame.name for frame in read_capture(folder).frames]
            refuse_missing(index.folder, "label image", [name for name in names if index.find(name) is None])
            images = tuple(map(index.require, names))
        return CapturesTruth(self._mesh(folder), self.field, self.unannotated, images)

    def _mesh(self, folder: Path) -> Path:
        if not (mesh := folder / self.mesh).is_file():
            others = ", ".join(sorted(path.name for path in folder.glob("*.ply")))
            raise InputError(f"{mesh}: no such file; name the labelled PLY with `mesh:`" + (others and f" ({others})"))
        check_mesh(mesh, vertex=self.field)
        return mesh
