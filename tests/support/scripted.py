"""Stand-ins for the services that steer and learn, so that a test decides what they say.

Pass them to `start_services`, beside the real catalog.
"""

import io
from collections import Counter, deque

from PIL import Image

from yesbox.errors import NotFound, NotReady, Unavailable
from yesbox.v1 import (
    detection_pb2,
    detection_pb2_grpc,
    oracle_pb2,
    oracle_pb2_grpc,
    resources_pb2,
    training_pb2,
    training_pb2_grpc,
)
from yesbox_services.runtime.chunks import receive_files
from yesbox_services.runtime.service import Service
from yesbox_vision.images import UnreadableImage, inspect_image

WIDTH, HEIGHT = 200, 100


def picture(shade):
    """A PNG that differs from those of other shades, and whose left half is red."""
    image = Image.new("RGB", (WIDTH, HEIGHT), (0, 0, shade))
    image.paste((255, 0, 0), (0, 0, WIDTH // 2, HEIGHT))
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()


def wire_box(corners):
    return resources_pb2.Box(**dict(zip(("x1", "y1", "x2", "y2"), corners, strict=True)))


class StandIn:
    def __call__(self, context):
        return Service(self)


class ScriptedOracle(StandIn, oracle_pb2_grpc.OracleServiceServicer):
    """Hands out its script in order, a task again until it is answered, and is then finished."""

    def __init__(self):
        self.script, self.tasks, self.answers, self.labels = deque(), {}, {}, {}
        self.leases, self.released, self.imported, self.retries = [], [], [], 0
        # "request" or "response": what goes missing when the next answer is sent.
        self.lose = None

    def add_page(self, class_id, crops, corrections_invited=0):
        """`crops` are pairs of an image id and a box."""
        candidates = [self._candidate(class_id, *crop, n) for n, crop in enumerate(crops)]
        page = oracle_pb2.Page(
            class_id=class_id, candidates=candidates, corrections_invited=corrections_invited
        )
        return self._add([image_id for image_id, _ in crops], page=page)

    def add_drawing(self, class_ids, image_id):
        drawing = oracle_pb2.Drawing(image_id=image_id, class_ids=class_ids)
        return self._add([image_id], drawing=drawing)

    def add_correction(self, class_id, image_id, box):
        correction = oracle_pb2.Correction(candidate=self._candidate(class_id, image_id, box, 0))
        return self._add([image_id], correction=correction)

    def add_pause(self, phase, problem=""):
        self.script.append(oracle_pb2.Progress(phase=f"PHASE_{phase}", problem=problem))

    def ListAudits(self, request, context):
        return oracle_pb2.ListAuditsResponse()

    def LeaseTask(self, request, context):
        self.leases.append(request)
        if not self.script:
            return oracle_pb2.LeaseTaskResponse(progress=self._progress())
        if isinstance(self.script[0], oracle_pb2.Progress):
            return oracle_pb2.LeaseTaskResponse(progress=self.script.popleft())
        return oracle_pb2.LeaseTaskResponse(task=self.script[0])

    def AnswerTask(self, request, context):
        lost, self.lose = self.lose, None
        if request.task_id not in self.tasks:
            raise NotFound("There is no such task.")
        if lost != "request" and request.task_id not in self.answers:
            self.answers[request.task_id] = request
            self._accept(self.script.popleft(), request)
        if lost:
            raise Unavailable("The connection was lost.")
        return oracle_pb2.AnswerTaskResponse()

    def ReleaseTask(self, request, context):
        self.released.append(request.task_id)
        return oracle_pb2.ReleaseTaskResponse()

    def ExportLabels(self, request, context):
        """Every image with a box is reviewed, and none is complete."""
        for index, image_id in enumerate(() if request.only_complete else self.labels):
            labels = self.labels[image_id]
            yield oracle_pb2.ExportLabelsResponse(
                image_ids=[image_id],
                complete=[False],
                image_indices=[index] * len(labels),
                class_ids=[each.class_id for each in labels],
                origins=[each.origin for each in labels],
                crowd=[each.crowd for each in labels],
                difficult=[each.difficult for each in labels],
                **{c: [getattr(each.box, c) for each in labels] for c in ("x1", "y1", "x2", "y2")},
            )

    def ListLabels(self, request, context):
        """One image a page, so that every caller's paging is exercised."""
        ids = [each for each in request.image_ids or self.labels if each in self.labels]
        start = int(request.page_token or 0)
        images = [
            resources_pb2.ImageLabels(
                image_id=each, state="IMAGE_STATE_REVIEWED", labels=self.labels[each]
            )
            for each in ids[start : start + 1]
        ]
        token = str(start + 1) if start + 1 < len(ids) else ""
        return oracle_pb2.ListLabelsResponse(images=images, next_page_token=token)

    def ImportLabels(self, request, context):
        self.imported += request.images
        for image in request.images:
            for label in image.labels:
                self._add_label(image.image_id, label.class_id, label.box, "IMPORTED")
        return oracle_pb2.ImportLabelsResponse(
            labels_added=sum(len(image.labels) for image in request.images),
            predictions_added=sum(len(image.predictions) for image in request.images),
        )

    def GetProgress(self, request, context):
        return oracle_pb2.GetProgressResponse(progress=self._progress())

    def RetryWork(self, request, context):
        self.retries += 1
        return oracle_pb2.RetryWorkResponse()

    def _progress(self):
        phase = "PHASE_REVIEWING" if self.script else "PHASE_FINISHED"
        boxes = Counter(label.class_id for labels in self.labels.values() for label in labels)
        classes = [oracle_pb2.ClassProgress(class_id=id_, boxes=n) for id_, n in boxes.items()]
        return oracle_pb2.Progress(phase=phase, boxes=boxes.total(), classes=classes)

    def _candidate(self, class_id, image_id, box, number):
        return resources_pb2.Candidate(
            id=f"crop-{len(self.tasks)}-{number}",
            image_id=image_id,
            class_id=class_id,
            box=wire_box(box),
            source="SOURCE_TRAINED",
            model_version=1,
        )

    def _add(self, image_ids, **kind):
        sizes = dict.fromkeys(image_ids, oracle_pb2.ImageSize(width=WIDTH, height=HEIGHT))
        task = oracle_pb2.Task(id=f"task-{len(self.tasks)}", image_sizes=sizes, **kind)
        self.tasks[task.id] = task
        self.script.append(task)
        return task.id

    def _accept(self, task, request):
        candidates = {each.id: each for each in task.page.candidates}
        for answer in request.page.answers:
            if answer.verdict in (resources_pb2.VERDICT_YES, resources_pb2.VERDICT_RELABEL):
                crop = candidates[answer.candidate_id]
                class_id = answer.class_id or crop.class_id
                self._add_label(crop.image_id, class_id, crop.box, "VERIFIED", model_version=1)
        for label in request.drawing.put:
            self._add_label(task.drawing.image_id, label.class_id, label.box, "DRAWN")
        if request.correction.verdict == resources_pb2.VERDICT_YES:
            crop = task.correction.candidate
            self._add_label(crop.image_id, crop.class_id, request.correction.box, "CORRECTED")

    def _add_label(self, image_id, class_id, box, origin, **more):
        label = resources_pb2.Label(class_id=class_id, box=box, origin=f"ORIGIN_{origin}", **more)
        self.labels.setdefault(image_id, []).append(label)


class ScriptedTraining(StandIn, training_pb2_grpc.TrainingServiceServicer):
    """Each watch of a job plays the next list of `watches`: states, or an error to end with."""

    def __init__(self):
        self.models, self.evaluated = [], []
        self.watches = deque([["RUNNING", "SUCCEEDED"]])

    def add_model(self, class_ids=(1, 2), **fields):
        version = len(self.models) + 1
        self.models.append(training_pb2.Model(version=version, class_ids=class_ids, **fields))
        self.UseModel(training_pb2.UseModelRequest(version=version), None)

    def StartJob(self, request, context):
        return training_pb2.StartJobResponse(job=self._job("QUEUED"))

    def WatchJob(self, request, context):
        for state in self.watches.popleft():
            if isinstance(state, Exception):
                raise state
            if state == "SUCCEEDED":
                self.add_model()
            yield training_pb2.WatchJobResponse(job=self._job(state))

    def ListJobs(self, request, context):
        return training_pb2.ListJobsResponse(jobs=[self._job("SUCCEEDED")] if self.models else [])

    def ListModels(self, request, context):
        return training_pb2.ListModelsResponse(models=self.models[::-1])

    def GetModel(self, request, context):
        return training_pb2.GetModelResponse(model=self._find(request.version))

    def UseModel(self, request, context):
        chosen = self._find(request.version)
        for model in self.models:
            model.in_use = model is chosen
        return training_pb2.UseModelResponse(model=chosen)

    def DownloadModel(self, request, context):
        for piece in (b"model ", str(self._find(request.version).version).encode()):
            yield training_pb2.DownloadModelResponse(data=piece)

    def Evaluate(self, requests, context):
        self.evaluated = list(requests)
        score = training_pb2.ClassScore(class_id=1, ap=40, ap50=80, true_boxes=3)
        return training_pb2.EvaluateResponse(ap=40, ap50=80, ap75=30, classes=[score])

    def _find(self, version):
        for model in self.models:
            if model.version == version or (model.in_use and not version):
                return model
        raise NotFound("There is no such model.")

    def _job(self, state):
        return training_pb2.Job(
            id="job",
            state=f"JOB_STATE_{state}",
            error="out of memory" if state == "FAILED" else "",
            model_version=len(self.models) if state == "SUCCEEDED" else 0,
        )


class ScriptedDetection(StandIn, detection_pb2_grpc.DetectionServiceServicer):
    """Finds the same two boxes in every readable image."""

    def Detect(self, requests, context):
        found = [
            resources_pb2.ScoredBox(class_id=2, box=wire_box((10, 20, 40, 60)), score=0.75),
            resources_pb2.ScoredBox(class_id=1, box=wire_box((0, 0, 5, 5)), score=0.25),
        ]
        for file in receive_files(requests, 1 << 20):
            if not file.request.model_version:
                raise NotReady("The version was not pinned.")
            try:
                size = inspect_image(file.data)
            except UnreadableImage as error:
                yield detection_pb2.DetectResponse(name=file.name, refusal=str(error))
            else:
                yield detection_pb2.DetectResponse(
                    name=file.name, width=size.width, height=size.height, detections=found
                )

    def GetDevice(self, request, context):
        return detection_pb2.GetDeviceResponse(device="cpu")
