"""Looks at the stored images that the oracle asks about."""

import hashlib
import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from google.protobuf.message import Message

from yesbox.errors import NotFound
from yesbox.v1 import events_pb2 as events
from yesbox.v1 import resources_pb2 as resources
from yesbox_services.detection.search import Picture, Search
from yesbox_services.detection.versions import Versions
from yesbox_services.learning import wire
from yesbox_services.learning.pictures import Pictures
from yesbox_services.runtime.outbox import emit
from yesbox_services.runtime.peers import get_images, get_project, label_pages
from yesbox_services.runtime.service import Context
from yesbox_vision import stretches
from yesbox_vision.doubts import doubts_about
from yesbox_vision.mining import Known, Mined
from yesbox_vision.sessions import images_at_once

# Keeps an event under Kafka's default limit of 1 MB. The rest are found by the next mining.
MAX_CANDIDATE_BYTES = 900_000
HARD_NEGATIVES_AN_IMAGE = 3

Result = TypeVar("Result")


class Miner:
    def __init__(self, context: Context, versions: Versions) -> None:
        self._context, self._stubs, self._versions = context, context.stubs, versions

    def on_candidates_wanted(self, wanted: events.CandidatesWanted) -> None:
        project = get_project(self._stubs, wanted.project_id)
        if wanted.negatives or not any(each.pretrained_label for each in project.classes):
            self._mine(project, wanted)
            return
        images = self._images(project.id, wanted.image_ids)
        proposals_wanted = events.ProposalsWanted(
            project_id=project.id,
            pretrained_model=project.pretrained_model,
            mining=wanted,
            image_ids=[images[index].id for index in _indices_to_search(images, wanted)],
        )
        self._emit(proposals_wanted, key=str(wanted.ticket))

    def on_proposals_ready(self, ready: events.ProposalsReady) -> None:
        self._mine(get_project(self._stubs, ready.project_id), ready.mining)

    def on_doubts_wanted(self, wanted: events.DoubtsWanted) -> None:
        project = get_project(self._stubs, wanted.project_id)
        model = self._versions.get(project.id, wanted.model_version)

        def doubt(picture: Picture, labels: resources.ImageLabels) -> list[tuple[str, float]]:
            found = model.glance(project, partial(picture.pixels, None), picture.features)
            accepted = wire.in_fractions(wire.as_detections(labels.labels), picture.image)
            doubts = doubts_about(accepted, found).tolist()
            return list(zip((label.id for label in labels.labels), doubts, strict=True))

        by_image = self._for_each(project.id, self._images(project.id, wanted.image_ids), doubt)
        doubts = dict(itertools.chain(*by_image))
        self._emit(events.DoubtsFound(project_id=project.id, request=wanted, doubts=doubts))

    def _mine(self, project: resources.Project, wanted: events.CandidatesWanted) -> None:
        version, images = wanted.model_version, self._images(project.id, wanted.image_ids)
        model = self._versions.get(project.id, version) if version else None
        search = Search(self._stubs, project, model, version, not wanted.negatives, wanted.thorough)

        def mine(picture: Picture, labels: resources.ImageLabels) -> list[Mined]:
            if wanted.negatives:
                return search.run(picture, Known())[:HARD_NEGATIVES_AN_IMAGE]
            return search.run(picture, _known(labels, picture.image))

        searched = _indices_to_search(images, wanted)
        by_image = self._for_each(project.id, [images[index] for index in searched], mine)
        found = dict(zip(searched, by_image, strict=True))
        if wanted.stretch:
            tracks = stretches.link(found, [image.moment.seconds for image in images])
        else:
            tracks = [[(index, each)] for index, mined in found.items() for each in mined]
        candidates = []
        for number, track in enumerate(tracks):
            for index, mined in track:
                candidates.append(candidate := search.as_message(mined, images[index]))
                candidate.id = _unique(wanted.ticket, images[index].id, number)
                candidate.track = _unique(wanted.ticket, number) if len(track) > 1 else ""
        reply = events.CandidatesMined(
            project_id=project.id, mining=wanted, candidates=_best_that_fit(candidates)
        )
        self._emit(reply, key=wanted.image_ids[0])

    def _images(self, project_id: str, image_ids: Sequence[str]) -> list[resources.Image]:
        held = get_images(self._stubs, project_id, image_ids)
        return [held[image_id] for image_id in image_ids if image_id in held]

    def _for_each(
        self,
        project_id: str,
        images: Sequence[resources.Image],
        look: Callable[[Picture, resources.ImageLabels], list[Result]],
    ) -> list[list[Result]]:
        """An image that is deleted meanwhile gives nothing."""
        pages = label_pages(self._stubs, project_id, [i.id for i in images]) if images else ()
        said = {labels.image_id: labels for page in pages for labels in page.images}
        pictures = Pictures(self._context, project_id)

        def look_at(image: resources.Image) -> list[Result]:
            pixels, features = partial(pictures.pixels, image.id), partial(pictures.features, image)
            try:
                return (
                    look(Picture(image, pixels, features), said[image.id])
                    if image.id in said
                    else []
                )
            except NotFound:
                if get_images(self._stubs, project_id, [image.id]):
                    raise
                return []

        with ThreadPoolExecutor(images_at_once()) as pool:
            return list(pool.map(look_at, images))

    def _emit(self, event: Message, key: str | None = None) -> None:
        with self._context.database.write() as connection:
            emit(connection, event, key=key)


def _indices_to_search(
    images: Sequence[resources.Image], wanted: events.CandidatesWanted
) -> list[int]:
    if wanted.stretch and images:
        return stretches.key_frames([image.moment.seconds for image in images])
    return list(range(len(images)))


def _known(labels: resources.ImageLabels, image: resources.Image) -> Known:
    accepted, rejected, undecided = (
        wire.in_fractions(wire.as_detections(boxes), image)
        for boxes in (labels.labels, labels.rejected, labels.undecided)
    )
    missed = set(labels.present_class_ids) - {label.class_id for label in labels.labels}
    return Known(accepted, rejected, undecided, labels.complete_class_ids, missed)


def _unique(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def _best_that_fit(candidates: list[resources.Candidate]) -> list[resources.Candidate]:
    candidates.sort(key=lambda candidate: -candidate.probability)
    sizes = itertools.accumulate(candidate.ByteSize() for candidate in candidates)
    return candidates[: sum(size <= MAX_CANDIDATE_BYTES for size in sizes)]
