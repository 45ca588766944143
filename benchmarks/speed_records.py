"""Reviewing, exporting and asking for the status, in projects of up to 100,000 images."""

import json
import random
import time
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import numpy as np
from common import Figure, run_command, timed
from seeding import Seeder, spread_boxes

import yesbox
from yesbox.v1.resources_pb2 import ORIGIN_VERIFIED

CLASS_NAMES = ("person", "car", "dog")
CANDIDATES_AN_IMAGE, BOXES_AN_IMAGE = 10, 5
REVIEWERS, TARGET_RATE, SECONDS = 8, 50, 12
YES_SHARE = 0.98
# By then every service has loaded its libraries.
SETTLING_SECONDS = 8


def seed_queue(workspace: Path, image_count: int) -> Path:
    Seeder(workspace, CLASS_NAMES, image_count).queue(CANDIDATES_AN_IMAGE)
    return workspace


def turn_page(project: yesbox.Project, reviewer: str = "alone") -> float:
    """The seconds to lease a full page and to submit it. A shorter page does not count."""
    while True:
        started = time.perf_counter()
        page = project.next_task(reviewer=reviewer)
        if not isinstance(page, yesbox.Page):
            raise RuntimeError(f"Expected a page, and got {page}.")
        project.answer_page(page, [random.random() < YES_SHARE for _ in page.crops])
        if len(page.crops) == 48:
            return time.perf_counter() - started


def warmed_up(client: yesbox.Client) -> yesbox.Project:
    project = client.get_project("default")
    for _ in range(3):
        turn_page(project)
    time.sleep(SETTLING_SECONDS)
    return project


def review(project: yesbox.Project, rate: float) -> tuple[float, float]:
    """Pages a second, and the p95 in milliseconds, when all together aim for `rate`."""
    began = time.perf_counter()

    def work(number: int) -> list[float]:
        turns: list[float] = []
        while time.perf_counter() < began + SECONDS:
            due = began + (len(turns) * REVIEWERS + number) / rate
            time.sleep(max(due - time.perf_counter(), 0))
            turns.append(turn_page(project, f"reviewer {number}"))
        return turns

    with ThreadPoolExecutor(REVIEWERS) as pool:
        turns = np.concatenate(list(pool.map(work, range(REVIEWERS))))
    return len(turns) / (time.perf_counter() - began), 1000 * np.percentile(turns, 95)


def measure_pages(options: Namespace, scratch: Path) -> Iterator[Figure]:
    with yesbox.local(seed_queue(scratch, 20_000)) as client:
        project = warmed_up(client)
        most, p95_at_most = review(project, np.inf)
        rate, p95 = review(project, TARGET_RATE)
    yield Figure(
        "Lease and submit 48 crops, 8 reviewers, 20,000 images: aiming for 50 a second; flat out",
        f"{rate:.0f} pages a second at p95 {p95:.0f} ms; {most:.0f} at p95 {p95_at_most:.0f} ms",
        "≥ 50 at p95 ≤ 50 ms",
        round(rate) >= TARGET_RATE and p95 <= 50,
    )


def measure_growth(options: Namespace, scratch: Path) -> Iterator[Figure]:
    milliseconds, status = [], []
    for image_count in (1000, 100_000):
        with yesbox.local(
            workspace := seed_queue(scratch / str(image_count), image_count)
        ) as client:
            project = warmed_up(client)
            milliseconds.append(1000 * median(turn_page(project) for _ in range(40)))
            status.append(run_command("status", "--workspace", workspace))
    small, large = milliseconds
    yield Figure(
        "A page at 100,000 images and 1,000,000 candidates, against 1,000 images",
        f"{large / small:.2f}× ({large:.0f} and {small:.0f} ms)",
        "≤ 1.5×",
        large / small <= 1.5,
    )
    measured = f"{status[0]:.2f} and {status[1]:.2f} s"
    yield Figure("`yesbox status` on those two, running", measured, "≤ 1 s", max(status) <= 1)
    seconds = median(run_command("--help") for _ in range(5))
    yield Figure("`yesbox --help`", f"{seconds:.2f} s", "≤ 0.3 s", seconds <= 0.3)


def measure_export(options: Namespace, scratch: Path) -> Iterator[Figure]:
    seeder, chance = (
        Seeder(workspace := scratch / "workspace", CLASS_NAMES, 20_000),
        random.Random(0),
    )
    boxes = {
        image.id: [(chance.randint(1, 3), box) for box in spread_boxes(BOXES_AN_IMAGE, chance)]
        for image in seeder.images
    }
    seeder.accept(boxes, ORIGIN_VERIFIED)
    # They are reviewed, not complete, so each one's doubtful candidates must be looked at.
    seeder.queue(2, chances=(0, 0.25))
    out = scratch / "labels.json"
    with yesbox.local(workspace) as client:
        project = client.get_project("default")
        time.sleep(SETTLING_SECONDS)
        by_sdk = median(timed(lambda: project.export(out))[1] for _ in range(3))
        by_command = median(run_command("export", out, "--workspace", workspace) for _ in range(3))
    written = len(json.loads(out.read_bytes())["annotations"])
    yield Figure(
        f"COCO labels of 20,000 images, {written:,} boxes: by the SDK, and by the command",
        f"{by_sdk:.1f} and {by_command:.1f} s",
        "≤ 2 s",
        max(by_sdk, by_command) <= 2,
    )
