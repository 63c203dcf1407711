from splatbench.datasets import Dataset, InputError, InputPath, MassTruth, ObjectScene, read_capture


class KitchenScale(Dataset):
    """A folder for each object, with posed photos in metres and its weight in grams.txt."""

    tasks = ("mass",)

    root: InputPath

    def available(self):
        return sorted(file.parent.name for file in self.root.glob("*/grams.txt"))

    def scene(self, scene_id):
        return ObjectScene(id=scene_id, capture=read_capture(self.root / scene_id))

    def truth(self, scene_id):
        file = self.root / scene_id / "grams.txt"
        try:
            return MassTruth(kilograms=float(file.read_text(encoding="utf-8-sig")) / 1000)
        except ValueError:
            raise InputError(f"{file} must hold one number") from None
