"""Takes a picture of the page of a saved report, or of a page that is already written."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from browser import chromium, set_window
from harness import ERROR, GPUFLIGHT


def main():
    parser = argparse.ArgumentParser(prog="scripts/screenshot", description=__doc__)
    parser.add_argument("report", type=Path, help="REPORT.json or PAGE.html")
    parser.add_argument("picture", type=Path, help="OUT.png")
    parser.add_argument("--width", type=int, default=1100)
    parser.add_argument("--height", type=int, help="default: the whole page")
    parser.add_argument("--scale", type=float, default=1, help="2 for a sharp picture")
    parser.add_argument("--dark", action="store_true")
    asked = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder, chromium() as driver:
        page = asked.report.resolve()
        if page.suffix != ".html":
            page = Path(folder, "page.html")
            command = [GPUFLIGHT, "report", "--quiet", "--html", page, asked.report]
            if subprocess.run(command).returncode == ERROR:
                sys.exit(ERROR)
        set_window(driver, asked.width, asked.height or 100, asked.dark, asked.scale)
        driver.get(page.as_uri())
        height = asked.height or driver.execute_script("return document.body.scrollHeight")
        set_window(driver, asked.width, height, asked.dark, asked.scale)
        asked.picture.write_bytes(driver.get_screenshot_as_png())


if __name__ == "__main__":
    main()
