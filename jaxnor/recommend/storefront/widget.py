"""`looks.js`: the modules in `parts/`, which the server's own page shares, as one plain script."""

import json
import re
from pathlib import Path

PARTS = Path(__file__).parent / "parts"
_MODULES = ("dom.js", "cards.js", "style.js", "element.js")  # Each after those that it imports.
_OF_MODULES = re.compile(r"^import .*\n|^export |^ *//.*\n", re.MULTILINE)


def script(*, is_static: bool = False) -> bytes:
    """It asks the server that it came from or, if `is_static`, reads the files beside it."""
    code = "".join(_OF_MODULES.sub("", (PARTS / name).read_text("utf-8")) for name in _MODULES)
    start = f"define(document.currentScript.src, {json.dumps(is_static)});"
    return f'(() => {{\n"use strict";\n{code}{start}\n}})();\n'.encode()
