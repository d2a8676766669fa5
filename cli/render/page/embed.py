"""Usage: embed.py OUTPUT.c FILE...   Turns the page's files into the C strings of assets.h."""

import base64
import hashlib
import sys
from pathlib import Path


def joined(paths: list[Path], suffix: str) -> bytes:
    return b"\n".join(path.read_bytes() for path in paths if path.suffix == suffix)


def as_element_text(code: bytes) -> bytes:
    """The page is also well-formed XML, so code is marked as such inside its own comments."""
    for ending in b"]]>", b"</script", b"</style", b"<!--":
        if ending in code.lower():
            sys.exit(f"embed.py: {ending.decode()} would end the element early; write it otherwise")
    return b"/*<![CDATA[*/\n" + code + b"/*]]>*/"


def digest(code: bytes) -> bytes:
    """How a Content-Security-Policy names the one piece of code that may run."""
    return b"sha256-" + base64.b64encode(hashlib.sha256(code).digest())


def main() -> None:
    output, *paths = map(Path, sys.argv[1:])
    style = as_element_text(joined(paths, ".css"))
    script = as_element_text(joined(paths, ".js"))
    assets = {
        "page_style": style,
        "page_style_digest": digest(style),
        "page_script": script,
        "page_script_digest": digest(script),
        "page_templates": joined(paths, ".html"),
    }
    lines = ['#include "render/page/assets.h"']
    for name, content in assets.items():
        characters = ",".join(f"'\\x{byte:x}'" for byte in content)
        lines.append(f"const char {name}[] = {{{characters},0}};")
    output.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
