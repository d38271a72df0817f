"""`botrail-usd sweep`."""

import ast
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from botrail_usd.cli.outputs import StudyOutputs
from botrail_usd.cli.scenes import open_scene
from botrail_usd.cli.tables import print_sheet, print_table, say
from botrail_usd.errors import BotrailError
from botrail_usd.folding.options import Physics
from botrail_usd.studies.formatting import shown
from botrail_usd.studies.sweep import sweep
from botrail_usd.studies.table import ERROR, Study, for_json
from botrail_usd.usd.stage.overrides import is_variant_key


def run_sweep(
    stage: Path,
    urls: list[str] | None,
    settings: list[str],
    engine: str | None,
    world: bool,
    settle: float,
    out: Path | None,
    plot: Path | None,
    as_json: bool,
    **options: Any,
) -> bool:
    """Whether any point gave a whole row. `options` are those of `sweep`."""
    grid = parse_grid(settings)
    if settle and not (engine or world):
        raise BotrailError("--settle is for physics; add --engine or --world")
    outputs = StudyOutputs(out, plot, "plot")
    if options["store"] and options["store"].resolve() in [file.resolve() for file in (out, plot) if file]:
        raise BotrailError(f"{options['store']}: the output would replace the store; choose another name for --store")
    physics = Physics(engine or "auto", world=world, settle=settle) if engine or world else None
    scene = open_scene(stage, urls)
    outputs.refuse_sources_of(scene)
    study = sweep(scene, grid, physics=physics, **options)
    if as_json:
        print(json.dumps(for_json(study.rows), indent=2))
    else:
        _print_study(study)
        if options["replications"]:
            print_sheet(study.summary())
    outputs.write(study, quiet=as_json)
    return len(study.failed) < len(study)


def parse_grid(settings: list[str]) -> dict[str, list[Any]]:
    grid = {}
    for setting in settings:
        key, equals, text = (part.strip() for part in setting.partition("="))
        if not (key and equals):
            raise typer.BadParameter(f"{setting!r} is not KEY=A,B", param_hint="--set")
        if key in grid:
            raise typer.BadParameter(f"{key} is given twice; list its values once, as KEY=A,B", param_hint="--set")
        grid[key] = [item if is_variant_key(key) else _value(item) for item in _items(text) if item]
    return grid


def _items(text: str) -> Iterator[str]:
    """Splits at the commas that are outside brackets and quotes."""
    start, depth, quote = 0, 0, ""
    for index, letter in enumerate(text):
        if quote:
            quote = "" if letter == quote else quote
        elif letter in "'\"":
            quote = letter
        elif letter in "([)]":
            depth += 1 if letter in "([" else -1
        elif letter == "," and not depth:
            yield text[start:index].strip()
            start = index + 1
    yield text[start:].strip()


def _value(text: str) -> Any:
    """A Python literal, `true` or `false` as USD spells them, or else the text itself."""
    try:
        return ast.literal_eval(text.capitalize() if text in ("true", "false") else text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text


def _print_study(study: Study) -> None:
    """Errors go below the table, where they have room."""
    columns = (*study.parameters, *study.metrics)
    rows = ([shown(row[name]) or ("failed" if row[ERROR] else "") for name in columns] for row in study)
    print_table(
        f"Sweep of {len(study)} point{'s' * (len(study) != 1)}",
        columns,
        rows,
        range(len(study.parameters), len(columns)),
    )
    for row in study.failed:
        say(f"{', '.join(shown(row[key]) for key in study.parameters)}: {row[ERROR]}", "red")
