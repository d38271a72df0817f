"""Follows each page from top to bottom, as a reader in a fresh clone would."""

import re
import shutil
import signal
import subprocess
import sys
from collections import defaultdict
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from threading import Timer

import pytest
from docs.manual import PAGES, README, ROOT, blocks, command_lines, page_name
from pxr import Sdf

import botrail_usd as bt
from botrail_usd.cli.main import main

# The commands of the other pages name files of the reader's own, or a cluster; test_commands.py parses them.
WALKTHROUGHS = (README, ROOT / "docs" / "tutorial.md")
EXEMPT = "# Not run by the tests: "


def of_language(language):
    return [(page, block) for page in PAGES for block in blocks(page) if block.language == language]


@pytest.fixture
def clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "stages", tmp_path / "stages")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def run_python(page, block, namespace):
    """A comment after a `print` is what it prints."""
    # Padded, so that a traceback gives the line of the page.
    code = compile("\n" * block.line + block.code, str(page), "exec")
    if block.code.startswith(EXEMPT):
        return
    printed = defaultdict(list)
    namespace["print"] = lambda *values: printed[sys._getframe(1).f_lineno].append(" ".join(map(str, values)))
    exec(code, namespace)
    for number, line in enumerate(block.code.splitlines(), block.line + 1):
        if stated := re.match(r"\s*print\(.*\)  # (.*)", line):
            assert printed[number] == [stated[1]], f"{page.name}:{number}"


def save_stage(block):
    name = re.search(r"Save this as `(.*?)`", block.lead)[1]
    Path(name).write_text(block.code, encoding="utf-8")
    assert bt.Scene.open(name).check().findings == []


def run_command(arguments, monkeypatch, capfd):
    monkeypatch.setattr(sys, "argv", ["botrail-usd", *arguments])
    capfd.readouterr()
    with pytest.raises(SystemExit) as exit_:
        main()
    out, errors = capfd.readouterr()
    assert exit_.value.code == 0, f"{arguments}: {out}{errors}"
    assert out
    if "--out" in arguments:
        assert Path(arguments[arguments.index("--out") + 1]).exists()


def run_studio(arguments):
    """It serves until Ctrl+C, so it needs a process of its own."""
    program = Path(sys.executable).with_name("botrail-usd")
    with subprocess.Popen([program, *arguments], stdout=subprocess.PIPE, text=True) as studio:
        watchdog = Timer(180, studio.kill)
        watchdog.start()
        try:
            address = next(filter(None, (re.search(r"is at http://(127\.0\.0\.1:\d+)", s) for s in studio.stdout)))[1]
            with closing(HTTPConnection(address, timeout=30)) as browser:
                browser.request("GET", "/")
                assert b"<html" in browser.getresponse().read()
            studio.send_signal(signal.SIGINT)
            assert studio.wait() == 0
        finally:
            watchdog.cancel()
            studio.kill()


@pytest.mark.parametrize("page", dict.fromkeys(page for page, _ in of_language("python")), ids=page_name)
def test_the_examples_of_a_page_run_and_print_what_they_say(page, clone, monkeypatch, capfd):
    namespace = {"__name__": "__main__"}
    for block in blocks(page):
        if block.language == "python":
            run_python(page, block, namespace)
        elif block.code.startswith("#usda"):
            save_stage(block)
        elif page in WALKTHROUGHS:
            for arguments in command_lines(block):
                if arguments[0] == "studio":
                    run_studio(arguments)
                else:
                    run_command(arguments, monkeypatch, capfd)


def test_only_what_needs_isaac_is_exempt():
    exempt = [(page.name, block.code.splitlines()[0]) for page, block in of_language("python") if EXEMPT in block.code]
    assert exempt == [
        ("isaac-lab.md", f"{EXEMPT}it needs Isaac Lab."),
        ("isaac-sim.md", f"{EXEMPT}it needs Isaac Sim."),
    ]


def test_no_python_hides_in_a_block_of_another_kind():
    others = [(page, block) for page in PAGES for block in blocks(page) if block.language != "python"]
    calls = re.compile(r"\b(bt|seq|scene|timeline|live)\.\w+[.(]")
    assert [f"{page.name}:{block.line}" for page, block in others if calls.search(block.code)] == []


@pytest.mark.parametrize("block", [pytest.param(b, id=f"{page.name}:{b.line}") for page, b in of_language("usda")])
def test_usd_text_parses(block):
    layer = Sdf.Layer.CreateAnonymous(".usda")
    assert layer.ImportFromString(block.code if block.code.startswith("#usda") else f"#usda 1.0\n{block.code}")
    assert layer.rootPrims
