"""Makes the README's pictures from `tokenbook demo`: `make pictures`."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright
from textual.pilot import Pilot

from tokenbook.frontends.cli import console
from tokenbook.frontends.cli.main import cli
from tokenbook.frontends.dashboard.app import Dashboard

PICTURES = Path(__file__).resolve().parent.parent / "docs" / "pictures"


def dashboard_svg() -> str:
    """`tokenbook demo watch` on a virtual terminal, saved as soon as it is painted."""
    shots: list[str] = []

    async def shoot(pilot: Pilot[None]) -> None:
        await pilot.pause(1)
        shots.append(pilot.app.export_screenshot(title="tokenbook watch"))
        pilot.app.exit()

    run = Dashboard.run
    Dashboard.run = lambda app: run(app, headless=True, size=(100, 28), auto_pilot=shoot)
    console.has_terminal = lambda: True
    cli.main(["demo", "watch"], standalone_mode=False)
    svg = re.sub(r"@font-face \{.*?\}", "", shots[0], flags=re.DOTALL)  # it would be downloaded
    # In this font, blocks meet without seams only at a slightly larger size, and unclipped.
    svg = re.sub(r' clip-path="url\(#[\w-]+-line-\d+\)"', "", svg)
    return svg.replace("Fira Code", "DejaVu Sans Mono").replace("size: 20px", "size: 21px")


def shoot_site(browser: Browser) -> None:
    command = [sys.executable, "-m", "tokenbook", "demo", "serve", "--port", "0", "--no-open"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            page = browser.new_page(
                viewport={"width": 1280, "height": 900}, device_scale_factor=1.5
            )
            page.goto(server.stdout.readline().strip() + "&stack=branch")
            page.wait_for_selector("#screen:not(:has([data-behind])) .advice")
            # Nearer to what most systems show than a bare Linux's default.
            page.evaluate("document.body.style.fontFamily = 'Liberation Sans, system-ui'")
            end = page.get_by_role("heading", name="Most expensive prompts").bounding_box()["y"]
            page.set_viewport_size({"width": 1280, "height": round(end) - 10})
            page.screenshot(path=PICTURES / "site.png")
        finally:
            server.terminate()


def main() -> None:
    PICTURES.mkdir(exist_ok=True)
    os.environ.pop("NO_COLOR", None)
    svg = dashboard_svg()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        report = Path(scratch, "report.html")
        cli.main(["demo", "report", "--since", "30d", "-o", str(report)], standalone_mode=False)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1160, "height": 1000})
        page.set_content(f"<body style='margin:0'>{svg}")
        page.locator("svg").screenshot(path=PICTURES / "dashboard.png", omit_background=True)
        page.goto(report.as_uri())
        page.wait_for_selector(".plot")
        page.screenshot(path=PICTURES / "report.png")
        shoot_site(browser)


if __name__ == "__main__":
    main()
