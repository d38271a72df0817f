"""The `botrail-usd` program."""

import sys
from collections.abc import Callable

import typer

from botrail_usd.cli.commands import checking, commissioning, running, showing, studying
from botrail_usd.errors import BotrailError
from botrail_usd.garbage import collect_seldom

app = typer.Typer(
    help="Bake robot work cells held in OpenUSD stages.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

# In the order of `--help`.
_COMMANDS: list[Callable[..., None]] = [
    running.demo,
    checking.check,
    checking.plan,
    running.bake,
    running.shift,
    showing.view,
    showing.capture,
    showing.studio,
    checking.compare,
    checking.verify,
    checking.doctor,
    running.handoff,
    showing.report,
    studying.place,
    studying.sweep,
    commissioning.serve,
    commissioning.io_list,
    commissioning.plcopen,
    commissioning.trace,
]
for command in _COMMANDS:
    app.command()(command)


def main() -> None:
    collect_seldom()
    try:
        app()
    except BotrailError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)
