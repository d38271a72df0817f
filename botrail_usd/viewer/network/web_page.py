"""Puts the files in `web` together as one HTML page, which needs no other file."""

import base64
import json
from html import escape
from importlib.resources import files
from string import Template


def web_page(name: str, title: str, data: object = None) -> str:
    """`page.html`, filled with the parts `name`_*.html. The script `name`.js finds `data` in the element `data`."""
    folder = files("botrail_usd.viewer") / "web"
    scripts = sorted((file for file in folder.iterdir() if file.name.endswith(".js")), key=lambda file: file.name)
    imports = {
        file.name: f"data:text/javascript;base64,{base64.b64encode(file.read_bytes()).decode()}" for file in scripts
    }
    parts = {slot: folder / f"{name}_{slot}.html" for slot in ("header", "panels", "controls")}
    return Template((folder / "page.html").read_text(encoding="utf-8")).substitute(
        {slot: file.read_text(encoding="utf-8") if file.is_file() else "" for slot, file in parts.items()},
        name=name,
        title=escape(title),
        style=(folder / "style.css").read_text(encoding="utf-8"),
        imports=json.dumps({"imports": imports}),
        data=json.dumps(data, allow_nan=False).replace("<", "\\u003c"),
    )
