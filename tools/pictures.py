"""Make the README's pictures from the demo, with Chromium: tools/python -m tools.pictures"""

import io
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright
from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from tools.measure.timing import PATCHSTACK

_DOCS = Path(__file__).parents[1] / "docs"
_COLUMNS = 110


def _demo_in_a_terminal(folder: Path) -> str:
    screen, terminal = os.openpty()
    env = {**os.environ, "COLUMNS": str(_COLUMNS), "NO_COLOR": ""}
    command = [*PATCHSTACK, "demo", str(folder)]
    with subprocess.Popen(command, stdout=terminal, stderr=subprocess.DEVNULL, env=env):
        os.close(terminal)
        shown = subprocess.run(["cat"], stdin=screen, capture_output=True).stdout
    return shown.decode().replace("\r\n", "\n").replace(str(folder), "~/demo")


def _bump_and_review(demo: str) -> str:
    lines = demo.splitlines()
    first, last = (
        next(n for n, line in enumerate(lines) if word in line)
        for word in ("$ patchstack bump", "$ patchstack review --accept-all")
    )
    console = Console(record=True, width=_COLUMNS, file=io.StringIO())
    console.print(Text.from_ansi("\n".join(lines[first : last - 1])))
    return console.export_html(theme=MONOKAI, inline_styles=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder = Path(scratch, "demo")
        terminal = _bump_and_review(_demo_in_a_terminal(folder))
        subprocess.run([*PATCHSTACK, "hotspots", "--html", "audit.html"], cwd=folder, check=True)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 900, "height": 100})
        page.set_content(terminal)
        page.screenshot(path=_DOCS / "terminal.png", full_page=True)
        page.set_viewport_size({"width": 1100, "height": 760})
        page.goto((folder / "audit.html").as_uri())
        page.screenshot(path=_DOCS / "hotspots.png")
        with (folder / "review.html").open("wb") as file:
            subprocess.run([*PATCHSTACK, "report", "--format", "html"], cwd=folder, stdout=file, check=True)
        page.set_viewport_size({"width": 1400, "height": 560})
        page.goto((folder / "review.html").as_uri())
        page.screenshot(path=_DOCS / "review.png")


if __name__ == "__main__":
    main()
