"""Usage: embed.py NAME FILE [STYLE.css|SCRIPT.js]...

Prints C that defines NAME as the file's text. In a page, $css and $js stand for the files of that
kind, and $css_digest and $js_digest for the name that a Content-Security-Policy has for them.
"""

import base64
import hashlib
import sys
from pathlib import Path


def as_element_text(code: bytes) -> bytes:
    """The page is also well-formed XML, so code is marked as such inside its own comments."""
    for ending in b"]]>", b"</script", b"</style", b"<!--":
        if ending in code.lower():
            sys.exit(f"embed.py: {ending.decode()} would end the element early; write it otherwise")
    return b"/*<![CDATA[*/\n" + code + b"/*]]>*/"


name, file, *parts = sys.argv[1:]
text = Path(file).read_bytes()
for kind in ("css", "js") if parts else ():
    code = as_element_text(b"\n".join(Path(p).read_bytes() for p in parts if p.endswith(kind)))
    digest = b"sha256-" + base64.b64encode(hashlib.sha256(code).digest())
    text = text.replace(f"${kind}_digest".encode(), digest).replace(f"${kind}".encode(), code)
print(f"const unsigned char {name}[] = {{{','.join(map(str, text))},0}};")
