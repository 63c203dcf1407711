"""Matplotlib figures of one style. Their layout is worked out here, which spares Matplotlib a further drawing."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from math import ceil
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

BLUE, ORANGE, GREEN, GREY, INK = "#0072b2", "#e69f00", "#009e73", "#b8bec6", "#1f2933"
WIDTH = 9.6
"""In inches, as are all lengths here."""

_STYLE = {
    "font.size": 8.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "axes.titlesize": 8.5,
    "axes.titley": 1.0,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#eceff2",
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "text.parse_math": False,  # Names are users' text.
    "svg.fonttype": "none",
    "svg.hashsalt": "splatbench",
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
}
_LETTER = 0.07
_TOP = 0.3


@dataclass(frozen=True, eq=False)
class Plot:
    kind: str
    figure: Figure
    caption: str

    def save(self, pdf: Path) -> bytes:
        """Write it as a PDF, and return it as an SVG."""
        self.figure.savefig(pdf, metadata={"CreationDate": None})
        self.figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None})
        return svg.getvalue()


@contextmanager
def style() -> Iterator[None]:
    """Our style over Matplotlib's defaults, whatever the user's own settings."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)  # pyright: ignore[reportCallIssue, reportArgumentType]
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def rows(title: str, labels: Sequence[str], panels: int, legend: bool = False) -> tuple[Figure, list[Axes]]:
    """Panels side by side that share a row for each label, the first on top."""
    left = 0.25 + _LETTER * max(len(line) for label in labels for line in label.split("\n"))
    height, below = 0.36 * len(labels) + 0.1, 0.35 + 0.25 * legend
    figure = _figure(title, height + below + 0.3)
    step = (WIDTH - left) / panels
    made = [_axes(figure, left + at * step, below, step - 0.35, height) for at in range(panels)]
    for axes in made:
        axes.set_ylim(len(labels) - 0.4, -0.6)
        axes.set_yticks([])
        axes.xaxis.set_major_locator(MaxNLocator(4))
        axes.grid(axis="x")
    made[0].set_yticks(range(len(labels)), labels)
    made[0].tick_params(axis="y", length=0)
    return figure, made


def facets(title: str, headings: Sequence[str], shape: float = 1) -> tuple[Figure, list[Axes]]:
    """A panel for each heading, in rows of three or four. `shape` is a panel's height over its width."""
    columns = 3 if len(headings) in (1, 2, 3, 5, 6, 9) else 4
    count, width = ceil(len(headings) / columns), WIDTH / columns
    height = shape * (width - 0.85)
    step = height + 0.95
    figure = _figure(title, count * step)
    places = (divmod(index, columns) for index in range(len(headings)))
    made = [
        _axes(figure, at * width + 0.58, (count - 1 - row) * step + 0.5, width - 0.85, height) for row, at in places
    ]
    for axes, heading in zip(made, headings, strict=True):
        axes.set_title(heading, fontsize=7.5)
    return figure, made


def logarithmic(axis: Axis) -> None:
    """Plain numbers on a logarithmic axis; the default ones are mathematical text."""
    axis.set_major_locator(LogLocator(numticks=6))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))


def shortened(text: str, most: int = 36) -> str:
    """The middle goes, since variants of a method differ at the end."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def _figure(title: str, height: float) -> Figure:
    figure = Figure((WIDTH, height + _TOP))
    figure.text(0.01, 1 - 0.08 / (height + _TOP), shortened(title, 130), va="top", color="#5b6673")
    return figure


def _axes(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    full = figure.get_figheight()
    return figure.add_axes((left / WIDTH, bottom / full, width / WIDTH, height / full))
