"""Writes a large project's records straight into a workspace, while no service runs."""

import hashlib
import random
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

import yesbox
from yesbox.types import Box
from yesbox.v1 import resources_pb2 as resources
from yesbox.workspace import Workspace
from yesbox_services.catalog import tables as catalog
from yesbox_services.oracle import images, tables
from yesbox_services.oracle.scope import Scope, in_batches, writing
from yesbox_services.oracle.verdict_log import Kind, recording
from yesbox_services.runtime.database.sqlite import SqliteDatabase
from yesbox_vision.reranker import APPEARANCE_WIDTH, CUE_COUNT, LOOK_BITS, Evidence

WIDTH, HEIGHT = 640, 480
# Later than any model's, so that nothing is mined.
MINED_FOR_GOOD = 10**6

# Each box with its class id.
Boxes = Sequence[tuple[int, Box]]


class Seeder:
    """Makes the project "default", with so many images and no files."""

    def __init__(self, workspace: Path, class_names: Sequence[str], image_count: int) -> None:
        with yesbox.local(workspace, services=("catalog", "oracle")) as client:
            created = client.create_project("default", class_names, start="examples")
            created.progress()
            classes = [resources.ObjectClass(id=each.id) for each in created.info().classes]
        self.workspace = Workspace(workspace)
        self.project = resources.Project(id=created.id, classes=classes)
        self.images = [
            resources.Image(
                id=hashlib.sha256(b"%d" % n).hexdigest(), position=n + 1, width=WIDTH, height=HEIGHT
            )
            for n in range(image_count)
        ]
        self._fill_catalog()
        with self.oracle() as scope:
            images.register(scope, self.images)

    @contextmanager
    def oracle(self) -> Iterator[Scope]:
        with self._database("oracle") as database, writing(database, self.project) as scope:
            scope.connection.exec_driver_sql("PRAGMA cache_size=-1000000")
            yield scope

    def accept(self, boxes: dict[str, Boxes], origin: int, *, complete: bool = False) -> None:
        """`boxes` are by image id."""
        with self.oracle() as scope:
            for batch in in_batches(boxes):
                with recording(scope, "seeded", "seeder") as writer:
                    for image_id in batch:
                        for class_id, box in boxes[image_id]:
                            fields = {"class_id": class_id, "origin": origin, **box._asdict()}
                            writer.add(Kind.ACCEPTED, image_id, **fields)
                        for class_id in scope.class_ids if complete else ():
                            writer.add(Kind.COMPLETE, image_id, class_id=class_id)
                these = tables.images.c.id.in_(batch)
                scope.update(tables.images, these, mined_generation=MINED_FOR_GOOD)

    def queue(self, an_image: int, chances: tuple[float, float] = (0.6, 1)) -> None:
        """Candidates on every image, with evidence, so that the re-ranker has work."""
        chance, rng = random.Random(0), np.random.default_rng(0)
        evidence = [
            Evidence(0.9, 1, 0, rng.random(CUE_COUNT), rng.normal(0, 0.05, APPEARANCE_WIDTH))
            for _ in range(500)
        ]
        packed = [each.to_bytes() for each in evidence]

        def rows(scope: Scope) -> Iterator[dict[str, Any]]:
            for image in self.images:
                for box in spread_boxes(an_image, chance):
                    probability = chance.uniform(*chances)
                    yield box._asdict() | {
                        "project_id": self.project.id,
                        "id": uuid.UUID(int=chance.getrandbits(128)).hex,
                        "image_id": image.id,
                        "class_id": chance.choice(scope.class_ids),
                        **dict.fromkeys(("score", "probability", "priority"), probability),
                        "source": resources.SOURCE_TRAINED,
                        "model_version": 1,
                        "state": "open",
                        "body": chance.choice(packed),
                        "look": chance.getrandbits(LOOK_BITS),
                    }

        with self.oracle() as scope:
            for batch in in_batches(rows(scope), 10_000):
                scope.connection.execute(tables.candidates.insert(), batch)
                described = [row | {"candidate_id": row["id"]} for row in batch]
                scope.connection.execute(tables.evidence.insert(), described)
            scope.update(tables.images, mined_generation=MINED_FOR_GOOD)
            scope.state.trained_class_ids = scope.class_ids

    def _fill_catalog(self) -> None:
        places = [{"project_id": self.project.id, "position": i.position} for i in self.images]
        details = {"width": WIDTH, "height": HEIGHT, "split": "", "extension": ".jpg"}
        pairs = list(zip(places, self.images, strict=True))
        records = [place | details | {"id": image.id} for place, image in pairs]
        names = [place | {"image_id": i.id, "name": f"{i.position}.jpg"} for place, i in pairs]
        counts = dict.fromkeys(("image_count", "last_position"), len(pairs))
        with self._database("catalog") as database, database.write() as connection:
            connection.execute(catalog.images.insert(), records)
            connection.execute(catalog.image_names.insert(), names)
            connection.execute(catalog.projects.update().values(counts))

    def _database(self, service: str) -> closing[SqliteDatabase]:
        return closing(SqliteDatabase(self.workspace.records / f"{service}.sqlite"))


def spread_boxes(count: int, chance: random.Random) -> Iterator[Box]:
    """Side by side across an image."""
    for place in range(count):
        left, top = (place + chance.random() / 5) * WIDTH / count, chance.uniform(0, HEIGHT / 2)
        yield Box(left, top, left + 0.7 * WIDTH / count, top + chance.uniform(40, HEIGHT / 2))
