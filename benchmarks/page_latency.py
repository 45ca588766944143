"""From Enter to the next page of crops on the screen, while a model trains on the same cores.

    python benchmarks/page_latency.py [--pages 40] [--look 1.2] [--window 1366x768]

It starts the services and the page as `yesbox serve` does, and reviews rendered streets in
Chromium. A second project keeps a real training job running. Each time runs from the key's own
time stamp to the presentation of the first frame that holds the next page with all its crops, as
Chromium reports it. A page is looked at for `--look` seconds, a tenth of what a person takes.
"""

import argparse
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from common import describe_machine
from playwright.sync_api import Page, sync_playwright

import yesbox
from yesbox_vision.virtual_world import write_street_dataset

TARGET_MS = 100
TRAINING_IMAGES = 16
BOXES_AN_IMAGE = 7
PATIENCE_SECONDS = 120
POLL_SECONDS = 0.2

# Once a new task is showing and all its pictures have loaded, this adds a dot to the same frame.
# Element Timing tells when the frame with the dot reached the screen.
STOPWATCH = """
let pressed, answered, dot, result;
const task = () => document.querySelector("main:not([inert]) > [data-task]:not([inert])");
const pictures = () => [...task().querySelectorAll(".tile img")];
addEventListener("keydown", ({ timeStamp }) => {
  dot?.remove();
  [pressed, answered, dot, result] = [timeStamp, task(), null, null];
}, true);
new MutationObserver(() => {
  if (dot || !task() || task() === answered) return;
  if (!pictures().every((picture) => picture.complete && picture.naturalWidth > 0)) return;
  dot = Object.assign(document.createElement("p"), { textContent: "." });
  Object.assign(dot.style, { position: "fixed", top: 0 });
  dot.setAttribute("elementtiming", "dot");
  document.body.append(dot);
}).observe(document, { subtree: true, childList: true, attributes: true });
new PerformanceObserver((list) => {
  const { renderTime } = list.getEntries().at(-1);
  result = { crops: pictures().length, milliseconds: renderTime - pressed };
}).observe({ type: "element" });
window.nextTask = () => result;
"""


@dataclass
class Turn:
    milliseconds: float
    crops: int
    while_training: bool


@contextmanager
def serving(workspace: Path) -> Iterator[str]:
    """Yields the page's link."""
    command = [sys.executable, "-m", "yesbox", "serve", "web", "--workspace", str(workspace)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([*command, "--project", "reviewed"], **pipes) as server:
        try:
            yield next(word for line in server.stdout for word in line.split() if "?key=" in word)
        finally:
            server.send_signal(signal.SIGINT)


def set_up(client: yesbox.Client, folder: Path, crops: int) -> None:
    """Queues that many crops in one project, and makes another that can be trained."""
    write_street_dataset(folder / "labelled", TRAINING_IMAGES, seed=1)
    trained = client.create_project("trained", start="examples")
    trained.import_dataset(folder / "labelled").wait()

    write_street_dataset(folder / "proposed", crops // BOXES_AN_IMAGE + 1, seed=2)
    reviewed = client.create_project("reviewed", start="examples")
    reviewed.import_dataset(folder / "labelled").wait()
    reviewed.import_dataset(folder / "proposed", as_predictions=True).wait()


def keep_training(project: yesbox.Project, reviewed: yesbox.Project) -> bool:
    """Whether a job is running. The next is queued behind it, so that there is no gap."""
    jobs = project.jobs(3)
    if all(job.state != "queued" for job in jobs):
        project.train()
    return any(job.state == "running" for job in (*jobs, *reviewed.jobs(3)))


def review(page: Page, client: yesbox.Client, pages: int, look: float) -> list[Turn]:
    projects = client.get_project("trained"), client.get_project("reviewed")

    def next_task() -> dict[str, float]:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            # First, so that the asking takes no time from the page that is being measured.
            time.sleep(POLL_SECONDS)
            if shown := page.evaluate("() => nextTask()"):
                return shown
        sys.exit(f"No task came. The page says: {page.locator('main').inner_text()}")

    turns: list[Turn] = []
    shown = next_task()
    while not keep_training(*projects):
        time.sleep(0.2)
    while len(turns) < pages:
        looked_until = time.monotonic() + look - POLL_SECONDS
        is_training = keep_training(*projects)
        time.sleep(max(looked_until - time.monotonic(), 0))
        was_page = shown["crops"] > 0
        page.keyboard.press("Enter" if was_page else "s")
        shown = next_task()
        if was_page and shown["crops"]:
            turns.append(Turn(shown["milliseconds"], int(shown["crops"]), is_training))
    return turns


def report(turns: list[Turn], options: argparse.Namespace) -> None:
    times = sorted(turn.milliseconds for turn in turns)
    p95 = statistics.quantiles(times, n=20, method="inclusive")[-1]
    print(describe_machine())
    print(
        f"{len(turns)} pages of {statistics.median(turn.crops for turn in turns):g} crops at "
        f"{options.window}, each looked at for {options.look:g} s; a training job was running "
        f"at {sum(turn.while_training for turn in turns)} of them"
    )
    print(
        f"Enter to painted: median {statistics.median(times):.0f} ms, p95 {p95:.0f} ms "
        f"(target {TARGET_MS}), slowest {times[-1]:.0f} ms"
    )
    print("In order:", *(f"{turn.milliseconds:.0f}" for turn in turns))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=40)
    parser.add_argument("--look", type=float, default=1.2, metavar="SECONDS")
    parser.add_argument("--window", default="1366x768", metavar="WIDTHxHEIGHT")
    options = parser.parse_args()
    if options.pages < 2:
        parser.error("a percentile needs at least two pages")
    width, height = map(int, options.window.split("x"))
    browsers = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    chromium = next(filter(None, browsers), None) or sys.exit("This needs Chromium.")
    # A little over what the page fits into such a window.
    crops = (options.pages + 4) * min(width * height // 36_000, 60)

    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        workspace = Path(scratch, "workspace")
        with yesbox.local(workspace) as client:
            set_up(client, Path(scratch), crops)
            with serving(workspace) as link:
                browser = playwright.chromium.launch(
                    executable_path=chromium, args=["--disable-gpu"]
                )
                page = browser.new_page(viewport={"width": width, "height": height})
                page.add_init_script(STOPWATCH)
                page.goto(link)
                report(review(page, client, options.pages, options.look), options)
                browser.close()


if __name__ == "__main__":
    main()
