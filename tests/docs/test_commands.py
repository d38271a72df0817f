"""The manual's command lines, against the real options."""

import re
import tomllib

import pytest
from docs.manual import PAGES, ROOT, blocks, command_lines, spans
from typer.main import get_command

from botrail_usd.cli.main import app

COMMANDS = get_command(app).commands
LINES = [(page, line) for page in PAGES for block in blocks(page) for line in command_lines(block)]
OPTION = r"--[a-z][a-z-]*"


def options_of(command):
    return {name for option in command.params for name in (*option.opts, *option.secondary_opts) if name[0] == "-"}


@pytest.mark.parametrize("arguments", [pytest.param(line, id=f"{page.name}:{line[0]}") for page, line in LINES])
def test_a_command_line_parses(arguments):
    name, *rest = arguments
    assert COMMANDS[name].make_context(name, rest).args == []


def test_a_command_in_prose_has_the_options_that_it_is_given():
    mentions = [code.content for page in PAGES for code in spans(page, "code_inline")]
    calls = [(found[1], text) for text in mentions if (found := re.match(r"botrail-usd ([a-z][a-z-]*)", text))]
    assert {name for name, _ in calls} == set(COMMANDS)
    assert [text for name, text in calls if not set(re.findall(OPTION, text)) <= options_of(COMMANDS[name])] == []


def test_the_page_of_the_command_line_names_each_command():
    listed = re.findall(
        r"^\| `botrail-usd ([a-z][a-z-]*)", (ROOT / "docs" / "cli.md").read_text(encoding="utf-8"), re.M
    )
    assert sorted(listed) == sorted(COMMANDS)


def test_each_option_is_in_the_manual():
    written = {option for page in PAGES for option in re.findall(OPTION, page.read_text(encoding="utf-8"))}
    assert set().union(*map(options_of, COMMANDS.values())) - written == set()


def test_the_install_beside_isaac_names_every_dependency_but_usd_and_pybullet():
    required = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]
    named = re.search(r'--constraint "\$pins" (.*)', (ROOT / "docs" / "isaac-sim.md").read_text(encoding="utf-8"))[1]
    assert {*named.split(), "usd-core", "pybullet"} == {re.match(r"[\w-]+", line)[0] for line in required}
