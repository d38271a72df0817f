"""`botrail-usd doctor`. Native libraries are tried in child processes, so that a broken one cannot end this one."""

import json
import platform
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from typing import Any

from botrail_usd.engines.registry import engine_problems
from botrail_usd.files import bundled

_PACKAGES = ("botrail-usd", "numpy", "numba", "pybullet", "ovphysx", "isaaclab", "isaacsim")
_ENGINE_MODULES = {"physx": "ovphysx", "bullet": "pybullet"}
_USD_PROBE = "import json; from botrail_usd.usd.core.installation import usd_report; print(json.dumps(usd_report()))"
_NUMBA_PROBE = "import numba; numba.njit(lambda: 0)()"
_PROBE_SECONDS = 120
# A line of a package's file list. Isaac Sim keeps its copy inside an extension.
_PXR_RECORD = re.compile(r"^(isaacsim/.*/)?pxr/Usd/__init__\.py,", re.MULTILINE)


def run_doctor(as_json: bool) -> bool:
    """Prints the report, and returns whether a cell can be baked under physics here."""
    report = _examine()
    print(json.dumps(report, indent=2) if as_json else _text(report))
    return not report["errors"]


def _examine() -> dict[str, Any]:
    errors, warnings = [], []
    answer, failure = _probe(_USD_PROBE)
    usd = {"version": None, "path": None} if failure else json.loads(answer)
    state = "unknown" if failure else "registered" if usd.pop("registered") else "not registered"
    if failure:
        errors.append(f"pxr does not load ({failure}). Install exactly one of usd-core and usd-exchange")
    elif state != "registered":
        warnings.append("USD did not take the schema plugin. Only other tools need it; reinstall botrail-usd")
    if failure := _probe(_NUMBA_PROBE)[1]:
        errors.append(f"numba does not work ({failure}). Install a numba that supports this numpy")

    usd["providers"] = providers = _pxr_providers()
    if len(providers) > 1:
        warnings.append(
            f"{len(providers)} packages provide pxr: {', '.join(providers)}. They overwrite or hide each other. "
            "Uninstall those that came from pip, then install again only the one that Isaac Lab asks for, if any"
        )

    problems = engine_problems()
    auto = next((name for name, problem in problems.items() if problem is None), None)
    for name, module in _ENGINE_MODULES.items():
        if problems[name] is None and (failure := _probe(f"import {module}")[1]):
            problems[name] = f"{module} does not load ({failure}). Reinstall it"
    if auto is None or problems[auto]:
        errors.append("engine 'auto' has no engine that works")
    return {
        "versions": {"python": platform.python_version(), **{name: _version(name) for name in _PACKAGES}},
        "usd": usd,
        "schemas": {"path": str(bundled("schemas")), "state": state},
        "engines": {name: {"found": problem is None, "problem": problem} for name, problem in problems.items()},
        "auto": auto,
        "warnings": warnings,
        "errors": errors,
    }


def _probe(code: str) -> tuple[str, str | None]:
    """The last line that `code` prints in a Python of its own, and why it failed, if it did."""
    try:
        result = subprocess.run(
            [sys.executable, "-P", "-c", code], capture_output=True, errors="replace", timeout=_PROBE_SECONDS
        )
    except subprocess.TimeoutExpired:
        return "", f"no answer in {_PROBE_SECONDS} s"
    answer, complaint = (stream.strip().rpartition("\n")[2] for stream in (result.stdout, result.stderr))
    if result.returncode == 0:
        return answer, None
    return "", complaint if result.returncode == 1 and complaint else f"it crashed with status {result.returncode}"


def _pxr_providers() -> list[str]:
    """The packages that list a `pxr`, and the folders on the path that have one from no package."""
    providers, owned = set(), set()
    for package in metadata.distributions():
        if listed := _PXR_RECORD.search(package.read_text("RECORD") or ""):
            providers.add(f"{package.name} {package.version}")
            owned.add(Path(str(package.locate_file(f"{listed[1] or ''}pxr"))).resolve())
    folders = {Path(entry, "pxr").resolve() for entry in sys.path if Path(entry, "pxr/Usd/__init__.py").is_file()}
    return sorted(providers | set(map(str, folders - owned)))


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _text(report: dict[str, Any]) -> str:
    usd, schemas = report["usd"], report["schemas"]
    sections = {
        "Versions": {name: version or "not installed" for name, version in report["versions"].items()},
        "USD": {
            "pxr": f"{usd['version']} at {usd['path']}" if usd["version"] else "does not load",
            "provided by": ", ".join(usd["providers"]) or "nothing",
            "schema plugin": f"{schemas['path']} ({schemas['state']})",
        },
        "Engines": {
            **{name: "found" if e["found"] else f"no: {e['problem']}" for name, e in report["engines"].items()},
            "auto": report["auto"] or "none",
        },
    }
    lines = []
    for title, rows in sections.items():
        lines += [title, *(f"  {name:<15}{value}" for name, value in rows.items())]
    lines += [f"{kind}: {message}" for kind in ("warning", "error") for message in report[f"{kind}s"]]
    return "\n".join(lines)
