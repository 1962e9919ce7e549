"""Make the README's pictures from the demo, with Chromium: tools/python -m tools.pictures"""

import shutil
import subprocess
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tools.measure.timing import PATCHSTACK

_DOCS = Path(__file__).parents[1] / "docs"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder = Path(scratch, "demo")
        subprocess.run([*PATCHSTACK, "demo", str(folder)], check=True)
        subprocess.run([*PATCHSTACK, "hotspots", "--html", "audit.html"], cwd=folder, check=True)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1100, "height": 760})
        page.goto((folder / "audit.html").as_uri())
        page.screenshot(path=_DOCS / "hotspots.png")
        with (folder / "review.html").open("wb") as file:
            subprocess.run([*PATCHSTACK, "report", "--format", "html"], cwd=folder, stdout=file, check=True)
        page.set_viewport_size({"width": 1400, "height": 560})
        page.goto((folder / "review.html").as_uri())
        page.screenshot(path=_DOCS / "review.png")


if __name__ == "__main__":
    main()
