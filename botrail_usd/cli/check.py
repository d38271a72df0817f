"""`botrail-usd check`."""

import json
from dataclasses import asdict
from pathlib import Path

from botrail_usd.checks.requirement import tally
from botrail_usd.cli.scenes import open_scene
from botrail_usd.cli.tables import say


def run_check(stage: Path, urls: list[str] | None, as_json: bool) -> bool:
    report = open_scene(stage, urls).check()
    if as_json:
        print(json.dumps({"ok": report.ok, **asdict(report)}, indent=2))
        return report.ok
    for finding in report.findings:
        say(f"{finding.severity} [{finding.code}] {finding.prim}", "red" if finding.severity == "error" else "yellow")
        say(f"    {finding.message}")
        say(f"    Cure: {finding.cure}")
    if report.requirements:
        say(tally(report.requirements))
    errors = sum(finding.severity == "error" for finding in report.findings)
    say(f"Errors: {errors}. Warnings: {len(report.findings) - errors}.", "bold")
    return report.ok
