"""Scenes with white squares, a detector of white squares, and an HTTP camera."""

import io
import itertools
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
from PIL import Image

from yesbox.v1 import detection_pb2, detection_pb2_grpc
from yesbox.v1.resources_pb2 import SOURCE_TRAINED, Box, Candidate
from yesbox_services.runtime.service import Service
from yesbox_vision.images import decode_image

SIDE = 40


def scene(*corners, size=(320, 240), grey=60):
    pixels = np.full((size[1], size[0], 3), grey, np.uint8)
    for x, y in corners:
        pixels[y : y + SIDE, x : x + SIDE] = 255
    return pixels


def walk(count=40, **options):
    return [scene((10 + 6 * step, 80), **options) for step in range(count)]


def as_file(pixels, format="JPEG"):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, format)
    return buffer.getvalue()


def squares_in(file):
    white = (decode_image(file)[..., 0] > 200).astype(np.uint8)
    found = cv2.connectedComponentsWithStats(white)[2][1:].tolist()
    return [(x, y, x + width, y + height) for x, y, width, height, area in found if area > 100]


class SquareDetection(detection_pb2_grpc.DetectionServiceServicer):
    """A stand-in for the detection service. Pass it as `detection=`."""

    def __init__(self):
        self.model_version, self.seconds, self.failure = 1, 0, None
        self.pictures = []

    def __call__(self, context):
        return Service(self)

    def WatchFrame(self, request, context):
        if self.failure:
            raise self.failure
        self.pictures.append(request.picture)
        time.sleep(self.seconds)
        known = {"class_id": 1, "score": 0.8, "probability": 0.7, "source": SOURCE_TRAINED}
        return detection_pb2.WatchFrameResponse(
            model_version=self.model_version,
            candidates=[
                Candidate(
                    box=Box(x1=x1, y1=y1, x2=x2, y2=y2), model_version=self.model_version, **known
                )
                for x1, y1, x2, y2 in squares_in(request.picture)
            ],
        )


@contextmanager
def http_camera(answer):
    """Yields HOST:PORT. `answer(request)` gives a status, headers, and pieces of the body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, pieces = answer(self)
            with suppress(ConnectionError):
                self.send_response(status)
                for header in headers.items():
                    self.send_header(*header)
                self.end_headers()
                for piece in itertools.takewhile(lambda _: not closed.is_set(), pieces):
                    self.wfile.write(piece)

        def log_message(self, *arguments):
            pass

    closed = threading.Event()
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            closed.set()
            server.shutdown()


def mjpeg(pictures, fps=25):
    """An answer for `http_camera` that shows the pictures round and round."""

    def parts():
        for file in itertools.cycle(map(as_file, pictures)):
            head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(file)}\r\n\r\n"
            yield head.encode() + file + b"\r\n"
            time.sleep(1 / fps)

    return 200, {"Content-Type": "multipart/x-mixed-replace; boundary=frame"}, parts()
