"""Eight cameras of pets09 at 10 frames a second, through a real RTSP server.

    deploy/install-servers.sh --cameras
    python benchmarks/cameras.py DATA/pets09 [--minutes 10] [--cameras 8] [--detector trained]

It runs a workspace with every setting at its default. A model is first trained on the true boxes
of a few frames, which only sets what a detection costs; `--detector pretrained` goes without. Then
one camera runs alone, for the detector's frames a second, and then all do. The server and the
publishers share the machine. It needs two cores with nothing else to do.

A frame's latency runs from its arrival to the SDK's hearing that it was kept, which is sent after
the oracle has queued its candidates. Time spent in the socket before that is the lag.
"""

import argparse
import itertools
import json
import sys
import tempfile
import threading
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import av
import numpy as np
import psutil
from common import describe_machine
from deploy.local_cluster.programs import program
from tests.support.rtsp import RtspServer, write_video

import yesbox
from yesbox.workspace import SERVICE_NAMES, Workspace

FPS = 10
LONGEST_GAP_SECONDS = 10
P95_SECONDS = 2
# From the second fifth of the run to the last.
MEMORY_GROWTH = 0.05
LAG_GROWTH_SECONDS = 0.5
TRAINING_FRAMES = range(1, 795, 66)
PATIENCE_SECONDS = 600


def train(project: yesbox.Project, video: Path, truth: Path, folder: Path) -> None:
    folder.mkdir()
    with av.open(video) as source:
        for number, frame in enumerate(source.decode(video=0), 1):
            if number in TRAINING_FRAMES:
                frame.to_image().save(folder / f"{number}.jpg", quality=90)
                size = {"width": frame.width, "height": frame.height}
    rows = np.loadtxt(truth, delimiter=",")
    document = {
        "categories": [{"id": 1, "name": "person"}],
        "images": [{"id": int(f.stem), "file_name": f.name} | size for f in folder.iterdir()],
        "annotations": [
            {"id": index, "image_id": int(row[0]), "category_id": 1, "bbox": row[2:6].tolist()}
            for index, row in enumerate(rows)
            if (folder / f"{int(row[0])}.jpg").exists()
        ],
    }
    (folder / "annotations.json").write_text(json.dumps(document))
    project.import_dataset(folder / "annotations.json").wait()
    project.train().wait()


def await_detections(project: yesbox.Project) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while waiting := [each for each in project.cameras() if not each.frames_detected]:
        if time.monotonic() > deadline:
            sys.exit(f"Nothing was detected on {waiting[0].name}: {waiting[0].cause}")
        time.sleep(0.2)


def detector_fps(project: yesbox.Project, url: str, seconds: float) -> float:
    project.add_camera("alone", url, keep_per_minute=0)
    await_detections(project)
    count = sum(1 for _ in project.watch_cameras(seconds=seconds))
    project.remove_camera("alone")
    return round(count / seconds, 2)


def sample_health(
    project: yesbox.Project, workspace: Workspace, samples: list[Any], done: threading.Event
) -> None:
    """Each second: the greatest lag, and the services' resident megabytes."""
    presences = filter(None, map(workspace.presence, SERVICE_NAMES))
    processes = [psutil.Process(pid) for pid in {presence.pid for presence in presences}]
    while not done.wait(1):
        lag = max(camera.lag_seconds for camera in project.cameras())
        samples.append((lag, sum(process.memory_info().rss for process in processes) / 1e6))


def by_fifth(values: list[float], digits: int, statistic: Any = np.median) -> list[float]:
    return [
        round(float(statistic(part)), digits) for part in np.array_split(values, 5) if len(part)
    ]


def measure(project: yesbox.Project, workspace: Workspace, seconds: float) -> dict[str, Any]:
    before = {camera.name: camera for camera in project.cameras()}
    kept_at, latencies, samples, done = defaultdict(list), [], [], threading.Event()
    sampler = threading.Thread(target=sample_health, args=(project, workspace, samples, done))
    sampler.start()
    began, detections = time.time(), 0
    psutil.cpu_percent()
    try:
        for live in project.watch_cameras(seconds=seconds):
            detections += 1
            if live.image_id:
                kept_at[live.camera].append(time.time())
                latencies.append(time.time() - live.time.timestamp())
    finally:
        done.set()
        sampler.join()
    if not latencies:
        sys.exit(f"No frame was kept: {project.cameras()}")
    gaps = {name: np.diff([began, *kept_at[name], began + seconds]).max() for name in before}
    lags, memory = map(list, zip(*samples, strict=True))
    return {
        "busy_percent_of_all_cores": psutil.cpu_percent(),
        "detections_a_second": round(detections / seconds, 2),
        "cameras": {
            now.name: {
                "fps": round((now.frames_seen - before[now.name].frames_seen) / seconds, 1),
                "kept": len(kept_at[now.name]),
                "longest_gap_seconds": round(float(gaps[now.name]), 1),
            }
            for now in project.cameras()
        },
        "longest_gap_seconds": float(max(gaps.values()).round(2)),
        "latency_seconds": {
            f"p{rank}": round(float(np.percentile(latencies, rank)), 2) for rank in (50, 95, 100)
        },
        "median_latency_seconds_by_fifth": by_fifth(latencies, 2),
        "greatest_lag_seconds_by_fifth": by_fifth(lags, 2, np.max),
        "median_megabytes_by_fifth": by_fifth(memory, 0),
        "likely_candidates": project.progress().likely_candidates,
    }


def targets_met(result: dict[str, Any]) -> dict[str, bool]:
    memory, lags = result["median_megabytes_by_fifth"], result["greatest_lag_seconds_by_fifth"]
    return {
        "a_frame_every_10_s": result["longest_gap_seconds"] <= LONGEST_GAP_SECONDS,
        "p95_within_2_s": result["latency_seconds"]["p95"] <= P95_SECONDS,
        "flat_memory": memory[-1] <= memory[1] * (1 + MEMORY_GROWTH),
        "flat_lag": lags[-1] <= lags[1] + LAG_GROWTH_SECONDS,
    }


def run(options: argparse.Namespace, folder: Path) -> dict[str, Any]:
    seconds, video = 60 * options.minutes, folder / "pets09.mp4"
    with av.open(options.pets09 / "vtest.avi") as source:
        # A short run needs no more than it shows, from each camera's own starting place.
        frames = itertools.islice(source.decode(video=0), int(FPS * (2 * seconds + 4)))
        write_video(video, frames, FPS, key_frame_every=2 * FPS, preset="veryfast")
    names = [f"camera-{number}" for number in range(1, options.cameras + 1)]
    with (
        yesbox.local(folder / "workspace") as client,
        RtspServer(program("mediamtx"), folder) as rtsp,
    ):
        trained = options.detector == "trained"
        project = client.create_project("pets", ["person"], start="examples" if trained else "auto")
        if trained:
            train(project, video, options.pets09 / "gt.txt", folder / "frames")
        rtsp.publish(video, *names)
        alone = detector_fps(project, rtsp.url(names[0]), min(30, seconds / 4))
        for name in names:
            project.add_camera(name, rtsp.url(name))
        await_detections(project)
        result = measure(project, Workspace(folder / "workspace"), seconds)
    return {"detections_a_second_on_one_feed": alone} | result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("pets09", type=Path, help="the folder with vtest.avi and gt.txt")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--cameras", type=int, default=8)
    parser.add_argument("--detector", choices=("trained", "pretrained"), default="trained")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="yesbox-cameras-") as folder:
        result = run(options, Path(folder))
    met = targets_met(result)
    run_with = {"machine": describe_machine(), "minutes": options.minutes}
    print(json.dumps(run_with | {"detector": options.detector} | result | {"met": met}, indent=2))
    return not all(met.values())


if __name__ == "__main__":
    sys.exit(main())
