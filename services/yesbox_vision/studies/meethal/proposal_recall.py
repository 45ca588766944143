"""§5.2.4: how many proposals the CAM filter leaves, and how many objects they still cover."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import fmean

from yesbox_vision.boxes import best_iou
from yesbox_vision.evaluation.voc import MIN_IOU
from yesbox_vision.semiweak.preparing import prepare
from yesbox_vision.semiweak.settings import SemiWeakOptions
from yesbox_vision.studies.meethal.photos import Photo, fingerprint
from yesbox_vision.studies.meethal.runs import Arm, Study
from yesbox_vision.studies.meethal.storage import write_whole


@dataclass(frozen=True)
class ProposalRecall:
    proposals_a_photo: float
    # From 0 to 100, at IoU 0.5.
    recall: float


def measure_proposals(study: Study, photos: Sequence[Photo], *, cam: bool) -> ProposalRecall:
    """Of selective search, with a classifier that has seen these photos' tags and no box."""
    name = f"proposals-{fingerprint(photos)}-{study.seed}{'-cam' * cam}.json"
    path = study.out / "cache" / name
    if path.exists():
        return ProposalRecall(**json.loads(path.read_bytes()))
    course = study.course(Arm("proposals", (), photos))
    *_, memory = prepare(course, SemiWeakOptions(cam=cam), selective_search=True, pretrained=False)
    counts, covered = [], []
    for photo in photos:
        if photo.counted.any():
            proposals, _ = memory.scores_of(photo.key, int(photo.labels[photo.counted][0]))
            counts.append(len(proposals))
            covered += (best_iou(photo.fractions[photo.counted], proposals) >= MIN_IOU).tolist()
    measured = ProposalRecall(fmean(counts), 100 * fmean(covered))
    write_whole(path, json.dumps(asdict(measured)).encode())
    return measured
