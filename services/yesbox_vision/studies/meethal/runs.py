"""Trains and scores one detector for each arm of a study, unless that has been done."""

import json
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from yesbox_vision import detectors
from yesbox_vision.detectors.course import Course
from yesbox_vision.detectors.faster_rcnn import training as faster_rcnn
from yesbox_vision.detectors.faster_rcnn.team import join_team
from yesbox_vision.detectors.lessons import ReportProgress
from yesbox_vision.evaluation.coco import EvaluatedImage, evaluate_coco
from yesbox_vision.evaluation.errors import error_breakdown
from yesbox_vision.evaluation.voc import voc_ap
from yesbox_vision.inference import open_exported
from yesbox_vision.semiweak.settings import SemiWeakOptions
from yesbox_vision.sessions import images_at_once
from yesbox_vision.studies.meethal.heat_maps import SamplerWatcher
from yesbox_vision.studies.meethal.photos import Photo, fingerprint
from yesbox_vision.studies.meethal.storage import FileCheckpoints, ImageCache, write_whole

# Such an arm is still given the tagged photos, which count towards its number of steps.
BOXES_ONLY = {"tags": "false"}


@dataclass(frozen=True)
class Arm:
    # Of its folder.
    name: str
    boxed: Sequence[Photo]
    tagged: Sequence[Photo] = ()
    untouched: Sequence[Photo] = ()
    # Beyond the study's.
    settings: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Result:
    """Scores run from 0 to 100."""

    boxed_photos: int
    other_photos: int
    ap50_eleven_point: float
    ap50_all_point: float
    # By the COCO rules.
    ap50: float
    ap: float
    class_ap50_eleven_point: dict[str, float]
    errors: dict[str, float]
    notes: list[str]
    # Since the run was last resumed.
    training_seconds: float


@dataclass(frozen=True)
class Study:
    """Under torchrun, every process makes the same calls, and only the leader writes."""

    out: Path
    class_names: Sequence[str]
    test: Sequence[Photo]
    detector: str = "faster-rcnn"
    settings: Mapping[str, str] = field(default_factory=dict)
    seed: int = 0
    report: ReportProgress = lambda stage, done: None

    def __post_init__(self) -> None:
        detectors.read_options(self.detector, self.settings)
        if join_team().size > 1 and self.detector != "faster-rcnn":
            raise ValueError(f"{self.detector} trains in one process. Run it without torchrun.")

    @property
    def learns_from_tags(self) -> bool:
        return isinstance(detectors.read_options(self.detector, self.settings), SemiWeakOptions)

    def course(self, arm: Arm) -> Course:
        count, cache = len(self.class_names), ImageCache(self.out / "cache")
        return Course(
            [photo.boxed(count) for photo in arm.boxed] + [p.tagged(count) for p in arm.tagged],
            range(1, count + 1),
            self._options(arm),
            cache.features,
            cache.regions,
            seed=self.seed,
            list_untouched=lambda: [photo.untouched() for photo in arm.untouched],
            report=lambda stage, done: self.report(f"{arm.name}: {stage}", done),
            checkpoints=FileCheckpoints(self._folder(arm) / "checkpoint"),
        )

    def run(self, arm: Arm) -> Result:
        team = join_team()
        if result := team.from_leader(lambda: self._earlier_result(arm)):
            return result
        course, started = self.course(arm), time.monotonic()
        watcher = SamplerWatcher(self._folder(arm) / "sampler", arm.tagged)
        model: detectors.TrainedModel
        if self.detector == "faster-rcnn" and team.leads:
            model = faster_rcnn.train(course, watcher)
            watcher.draw(self._folder(arm) / "sampler.png", self.class_names)
        else:
            model = detectors.train(self.detector, course)
        seconds = time.monotonic() - started
        return team.from_leader(lambda: self._score(arm, course, model, seconds))

    def _options(self, arm: Arm) -> detectors.DetectorOptions:
        given = {**self.settings, **arm.settings}
        if self.detector == "quick" and self.learns_from_tags:
            # Left to itself it would train longer with tags, and so have an unfair lead.
            photos = len(arm.boxed) + len(arm.tagged) + len(arm.untouched)
            given.setdefault("steps", str(min(300 + 2 * photos, 30_000)))
        return detectors.read_options(self.detector, given)

    def _folder(self, arm: Arm) -> Path:
        return self.out / "runs" / arm.name

    def _earlier_result(self, arm: Arm) -> Result | None:
        """Refuses a folder that was begun for something else, whose checkpoint would mislead."""
        options = self._options(arm).model_dump(mode="json", exclude_defaults=True)
        wanted: dict[str, Any] = {
            "detector": self.detector,
            "settings": options,
            "seed": self.seed,
            "classes": list(self.class_names),
            "photos": [fingerprint(p) for p in (arm.boxed, arm.tagged, arm.untouched, self.test)],
        }
        folder = self._folder(arm)
        begun, result = folder / "run.json", folder / "result.json"
        # A run that failed before it saved anything, as on a wrong setting, binds to nothing.
        if begun.exists() and (result.exists() or (folder / "checkpoint").exists()):
            earlier = json.loads(begun.read_bytes())
            if other := [name for name in wanted if earlier.get(name) != wanted[name]]:
                raise ValueError(
                    f"The run in {folder} differs in its {' and '.join(other)}. "
                    "Delete it, or choose another --out."
                )
            return Result(**json.loads(result.read_bytes())) if result.exists() else None
        for moment in folder.glob("sampler/*.npz"):
            moment.unlink()
        write_whole(begun, json.dumps(wanted, indent=2).encode())
        return None

    def _score(
        self, arm: Arm, course: Course, model: detectors.TrainedModel, seconds: float
    ) -> Result:
        """Through the very file that users would export."""
        folder, exported = self._folder(arm), model.export(self.class_names)
        write_whole(folder / f"model{model.file_suffix}", exported)
        detector = open_exported(exported)

        def detect(number: int, photo: Photo) -> EvaluatedImage:
            course.report("Scoring it on the test photos", number / len(self.test))
            return photo.beside(detector.detect(photo.pixels()))

        with ThreadPoolExecutor(images_at_once()) as pool:
            images = list(pool.map(detect, range(len(self.test)), self.test))
        voc, coco = voc_ap(images), evaluate_coco(images)
        result = Result(
            len(arm.boxed),
            len(arm.tagged) + len(arm.untouched),
            voc.eleven_point,
            voc.all_point,
            coco.ap50,
            coco.ap,
            {self.class_names[label]: each.eleven_point for label, each in voc.classes.items()},
            error_breakdown(images),
            course.notes,
            seconds,
        )
        write_whole(folder / "result.json", json.dumps(asdict(result), indent=2).encode())
        (folder / "checkpoint").unlink(missing_ok=True)
        return result
