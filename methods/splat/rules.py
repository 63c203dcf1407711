"""The few ways in which rasterisers of Gaussians differ."""

from dataclasses import dataclass

from ...datasets.errors import InputError, unknown_name


@dataclass(frozen=True)
class Rules:
    cut_offs: bool
    """Whether alpha is capped, alpha under 1/255 is skipped, and a pixel stops at a transmittance of 1e-4."""
    keep_off_image: bool = False
    """Whether a Gaussian whose centre is outside the image still counts."""
    max_alpha: float = 0.99
    """The cap, if there are cut-offs."""

    def __post_init__(self) -> None:
        if not 0 < self.max_alpha < 1:
            raise InputError(f"max_alpha must lie between 0 and 1, not {self.max_alpha}")
        # The kernels would compile again for an int or a NumPy number.
        for name, kind in (("cut_offs", bool), ("keep_off_image", bool), ("max_alpha", float)):
            object.__setattr__(self, name, kind(getattr(self, name)))


GSPLAT = Rules(cut_offs=True, keep_off_image=True, max_alpha=0.999)
NAMED_RULES = {"paper": Rules(cut_offs=False), "renderer": Rules(cut_offs=True), "gsplat": GSPLAT}


def resolve(rules: Rules | str) -> Rules:
    if isinstance(rules, Rules):
        return rules
    if rules not in NAMED_RULES:
        raise InputError(unknown_name("set of rules", str(rules), NAMED_RULES))
    return NAMED_RULES[rules]
