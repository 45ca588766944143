"""What becomes of one frame: it is detected on, linked to the last, perhaps kept, and announced."""

import logging
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

from yesbox.errors import YesboxError
from yesbox.transport import Stubs
from yesbox.v1 import cameras_pb2 as pb
from yesbox.v1.detection_pb2 import WatchFrameRequest, WatchFrameResponse
from yesbox.v1.resources_pb2 import Moment
from yesbox_services.cameras.expiry import RAISED_SHARE
from yesbox_services.cameras.health import Health
from yesbox_services.cameras.pictures import Picture
from yesbox_services.cameras.projects import Projects
from yesbox_services.cameras.scene import Drift, has_moved
from yesbox_services.cameras.selection import PLAUSIBLE, Selector, Sighting
from yesbox_services.cameras.tracks import Tracks

logger = logging.getLogger(__name__)

# A still scene is detected on this often all the same, so that a new model gets to see it.
STILL_SECONDS = 20.0
# The chance of being accepted from which a candidate is announced as a detection.
ANNOUNCED = 0.3


@dataclass(frozen=True)
class Shared:
    """What the cameras of a replica have in common."""

    stubs: Stubs
    projects: Projects
    # First come, first served, and each camera waits with one frame at most: they take turns.
    detector: Executor
    announce: Callable[[pb.LiveDetections], None]


class Examiner:
    """For one camera, and one thread at a time."""

    def __init__(self, shared: Shared, project_id: str, health: Health) -> None:
        self._shared, self._project_id, self._health = shared, project_id, health
        camera = health.report()
        self._name, self._keep_per_minute = camera.name, camera.keep_per_minute
        self._tracks, self._drift = Tracks(), Drift()
        self._selector = Selector(partial(shared.projects.judged_looks, project_id))
        self.latest: tuple[Picture, pb.LiveDetections] | None = None

    def passes_over(self, picture: Picture) -> bool:
        """True, and counted, if nothing has moved since the frame last detected on."""
        if self.latest is None:
            return False
        last = self.latest[0]
        is_due = not 0 <= picture.arrived - last.arrived < STILL_SECONDS
        if (
            is_due
            or picture.size_wh != last.size_wh
            or has_moved(picture.thumbnail, last.thumbnail)
        ):
            return False
        self._tracks.saw_no_movement(picture.arrived)
        with self._health.changing() as camera:
            camera.frames_still += 1
        return True

    def examine(self, choose: Callable[[], Picture]) -> pb.LiveDetections:
        """`choose` is called when the camera's turn has come, so that no frame ages in a queue."""
        picture, found = self._shared.detector.submit(self._detect, choose).result()
        self._tracks.link(found.candidates, picture.arrived, picture.size_wh)
        live = self._describe(picture, found)
        scores = [each.score for each in found.candidates if each.probability >= PLAUSIBLE]
        changed = self._drift.has_changed(
            picture.thumbnail, scores, found.model_version, picture.arrived
        )
        try:
            live.image_id = self._keep(picture, found, live.frame, RAISED_SHARE if changed else 1)
        except YesboxError as error:  # Live results go on while frames cannot be stored.
            if not self._health.storing_problem:
                logger.warning("camera %s cannot store frames: %s", self._name, error)
            self._health.storing_problem = f"Frames are not being stored: {error}"
        with self._health.changing() as camera:
            camera.width, camera.height = picture.size_wh
            camera.changed = changed
            camera.frames_detected += 1
            camera.frames_kept += bool(live.image_id)
        self.latest = picture, live
        self._shared.announce(live)
        return live

    def _detect(self, choose: Callable[[], Picture]) -> tuple[Picture, WatchFrameResponse]:
        picture = choose()
        request = WatchFrameRequest(project_id=self._project_id, picture=picture.file)
        return picture, self._shared.stubs.detection.WatchFrame(request)

    def _describe(self, picture: Picture, found: WatchFrameResponse) -> pb.LiveDetections:
        shown = [each for each in found.candidates if each.probability >= ANNOUNCED]
        names = self._shared.projects.class_names(self._project_id, {c.class_id for c in shown})
        live = pb.LiveDetections(
            project_id=self._project_id,
            camera=self._name,
            # Unlike a count, the clock outlasts a crash and a camera that is added again.
            frame=max(int(picture.arrived * 1000), self.latest[1].frame + 1 if self.latest else 1),
            width=picture.size_wh[0],
            height=picture.size_wh[1],
            model_version=found.model_version,
            boxes=[
                pb.LiveBox(
                    class_id=each.class_id,
                    class_name=names.get(each.class_id, ""),
                    box=each.box,
                    score=each.score,
                    track=each.track,
                )
                for each in shown
            ],
        )
        live.time.FromMicroseconds(int(picture.arrived * 1e6))
        return live

    def _keep(self, picture: Picture, found: WatchFrameResponse, frame: int, share: int) -> str:
        has_model = bool(found.model_version)
        sighting = Sighting(picture.thumbnail, found.candidates, picture.arrived, has_model)
        standing = self._selector.consider(sighting, share * self._keep_per_minute)
        if standing is None:
            return ""
        moment = Moment(clip=self._name, frame=frame, seconds=picture.arrived, live=True)
        image_id = self._shared.projects.keep(
            self._project_id, picture.file, moment, found.candidates, standing
        )
        self._health.storing_problem = ""
        return image_id
