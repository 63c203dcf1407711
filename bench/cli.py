"""The `bench` command. Each command imports its work when it runs, so that `--help` is instant."""

import atexit
import gc
import sys
from enum import StrEnum
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated

import typer

from . import mlflow_process

app = typer.Typer(
    help="Benchmark methods that attach meaning and physics to 3D Gaussian splats.",
    epilog="Exit status: 0 all scored, 1 some scenes failed, 2 bad input. Start with: bench run demo-semantic",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)

ProtocolName = Annotated[str, typer.Argument(metavar="PROTOCOL", help="A YAML file, or a name from `bench list`.")]
Overrides = Annotated[
    list[str] | None, typer.Option("--set", metavar="a.b=value", help="Change one setting. Repeat it for more.")
]
StoredResults = Annotated[
    list[str],
    typer.Argument(
        metavar="RESULTS...", help="Results folders, MLflow run ids, or protocols' names for their newest runs."
    ),
]
CaptureFolder = Annotated[Path, typer.Argument(metavar="CAPTURE", help="A folder of photos with their poses.")]
NewFolder = Annotated[Path | None, typer.Option(metavar="DIR", help="A new folder; by default, one in the workspace.")]


class TableKind(StrEnum):
    main = "main"
    per_class = "per-class"
    per_scene = "per-scene"
    ablation = "ablation"
    decomposition = "decomposition"
    calibration = "calibration"
    cost = "cost"


class Format(StrEnum):
    latex = "latex"
    markdown = "markdown"
    csv = "csv"


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"splatbench {version('splatbench')}")
        raise typer.Exit


@app.callback()
def options(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")] = False,
) -> None:
    """The options that come before any command."""


@app.command()
def run(
    protocol: ProtocolName,
    out: NewFolder = None,
    overrides: Overrides = None,
    workers: Annotated[int | None, typer.Option(min=1, metavar="N", help="Run on this many local processes.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on an existing Dask cluster.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the inputs and count the model calls.")] = False,
) -> None:
    """Run a protocol: predict, score, and log the results to MLflow."""
    if not dry_run:
        mlflow_process.start()
    from .commands.dry_run import rehearse
    from .commands.run import run_protocol

    raise typer.Exit(
        rehearse(protocol, overrides or [])
        if dry_run
        else run_protocol(protocol, overrides or [], out, workers, scheduler)
    )


@app.command()
def check(
    target: Annotated[
        str, typer.Argument(metavar="PROTOCOL|FILE|FOLDER", help="A protocol, splat, capture, method or dataset.")
    ],
    overrides: Overrides = None,
) -> None:
    """Say what was found, and what is wrong, before any heavy work."""
    from .commands.check import check_target

    raise typer.Exit(check_target(target, overrides or []))


@app.command("list")
def list_parts(name: Annotated[str | None, typer.Argument(help="Show this one's settings.")] = None) -> None:
    """List the methods, datasets and protocols."""
    from .commands.listing import list_all, show_settings

    show_settings(name) if name else list_all()


@app.command()
def table(
    results: StoredResults,
    style: Annotated[Format, typer.Option("--format")] = Format.latex,
    kinds: Annotated[list[TableKind] | None, typer.Option("--kind", help="Repeat it for more tables.")] = None,
    published: Annotated[bool, typer.Option(help="Show published figures beside their own protocol.")] = True,
) -> None:
    """Print tables of stored results, merged."""
    from .commands.table import print_tables

    print_tables(results, style, kinds or [], published)


@app.command()
def compare(
    results: StoredResults,
    baseline: Annotated[str, typer.Option(metavar="METHOD", help="The method that the others are compared with.")],
    style: Annotated[Format | None, typer.Option("--format", help="By default, text for the terminal.")] = None,
) -> None:
    """Compare methods scene by scene, and say which gaps are real."""
    from .commands.compare import print_comparison

    print_comparison(results, baseline, style)


@app.command()
def report(results: StoredResults, out: NewFolder = None) -> None:
    """Write report.html and its figures for stored results, merged."""
    from .commands.report import write_report

    write_report(results, out)


@app.command()
def score(
    results: Annotated[
        str,
        typer.Argument(
            metavar="RESULTS", help="A results folder, an MLflow run id, or a protocol's name for its newest run."
        ),
    ],
    overrides: Overrides = None,
    out: NewFolder = None,
) -> None:
    """Score a run's stored predictions again, under another rule."""
    mlflow_process.start()
    from .commands.score import rescore

    raise typer.Exit(rescore(results, overrides or [], out))


@app.command()
def export(
    source: Annotated[
        str, typer.Argument(metavar="PROTOCOL|RESULTS", help="A protocol; or a results folder or MLflow run id.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder.")],
    overrides: Overrides = None,
) -> None:
    """Write a protocol's scenes without truth, or ScanNet++ submissions."""
    from .commands.export import export_to

    export_to(source, out, overrides or [])


cache = typer.Typer(invoke_without_command=True)
app.add_typer(cache, name="cache")


@cache.callback()
def show_cache(context: typer.Context) -> None:
    """Show the sizes of the cache's parts, or prune them."""
    if context.invoked_subcommand is None:
        from .commands.cache import show_cache

        show_cache()


@cache.command()
def prune(parts: Annotated[list[str] | None, typer.Argument(help="Names from `bench cache`.")] = None) -> None:
    """Remove the named parts of the cache; by default, all but the paid replies and the masks that they are about."""
    from .commands.cache import prune_cache

    prune_cache(parts or [])


@app.command()
def ui(port: Annotated[int, typer.Option(min=1, max=65535, metavar="N")] = 5000) -> None:
    """Open the MLflow UI on this workspace, on 127.0.0.1."""
    from .commands.ui import serve

    serve(port)


@app.command()
def train(
    capture: CaptureFolder,
    out: Annotated[Path, typer.Option(metavar="SPLAT.ply", help="The splat to write.")],
    overrides: Overrides = None,
) -> None:
    """Train a splat from posed photos.

    --set takes preset (quick, lifter or physgs), iterations, resolution, sh_degree, max_gaussians, holdout, seed and
    device.
    """
    from .commands.train import train_capture

    train_capture(capture, out, overrides or [])


@app.command()
def predict(
    method: Annotated[str, typer.Argument(metavar="METHOD", help="A name from `bench list`.")],
    capture: CaptureFolder,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for what it finds.")],
    overrides: Overrides = None,
) -> None:
    """Run a method on your own capture, with no ground truth.

    \b
    --set takes the method's keys (see `bench list METHOD`), and:
      splat=FILE              your splat; by default CAPTURE/splat.ply, or one is trained
      train=PRESET            how to train it
      metric=true             the capture's lengths are metres
      resolution=1600         larger photos are shrunk to this
      'classes=[chair, bed]'  lifting: what to label; by default, what is detected
      views=8                 how many photos the models see; fewer are quicker
      length=0.25             physics: the object's longest side in metres, for a mass
      'points=[[x, y, z]]'    physics: where to read the properties
    """
    from .commands.predict import predict_capture

    predict_capture(method, capture, out, overrides or [])


def main() -> None:
    # Searching the libraries' objects for cycles, as they load and at the exit, took a quarter of a short command.
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Tables have arrows, which a redirect on Windows would refuse.
    try:
        app()
    except Exception as error:
        from ..datasets.errors import InputError

        if not isinstance(error, InputError | OSError):
            raise
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
