"""A real RTSP server on loopback, and cameras that publish to it.

    python -m tests.support.rtsp VIDEO URL...

publishes a video to each URL, round and round, each from another place. It encodes nothing.
"""

import base64
import hashlib
import itertools
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import av
import yaml
from deploy.local_cluster.addresses import free_port
from deploy.local_cluster.process import accepts, clean_environment
from deploy.local_cluster.programs import REPOSITORY

USER, PASSWORD = "viewer", "s3c@ret#Word/x9"


def write_video(path, pictures, fps=10, key_frame_every=5, preset="ultrafast"):
    """H.264 as cameras send it, from RGB arrays or PyAV's frames."""
    with av.open(path, "w") as video:
        options = {"preset": preset, "tune": "zerolatency", "g": str(key_frame_every)}
        stream = video.add_stream("libx264", rate=fps, options=options)
        for number, picture in enumerate(pictures):
            if not isinstance(picture, av.VideoFrame):
                picture = av.VideoFrame.from_ndarray(picture, "rgb24")
            if number == 0:
                stream.codec_context.width = picture.width
                stream.codec_context.height = picture.height
            picture.pts, picture.time_base = number, 1 / stream.codec_context.framerate
            picture.pict_type = av.video.frame.PictureType.NONE
            video.mux(stream.encode(picture))
        video.mux(stream.encode())
    return path


class RtspServer:
    """Anybody may publish. Reading takes `USER` and `PASSWORD`."""

    def __init__(self, program, folder):
        self.port, self._program, self._folder = free_port(), program, Path(folder)
        self._children = []
        # It takes a password with a slash only as a hash.
        digest = base64.b64encode(hashlib.sha256(PASSWORD.encode()).digest()).decode()
        config = {
            "logLevel": "warn",
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            **dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False),
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {"user": USER, "pass": f"sha256:{digest}", "permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
        }
        (self._folder / "mediamtx.yml").write_text(yaml.safe_dump(config))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        for child in self._children:
            child.kill()
            child.wait()

    def start(self):
        self.process = self._spawn([self._program, self._folder / "mediamtx.yml"], self._folder)
        deadline = time.monotonic() + 60
        while not accepts(self.port):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.__exit__()
                raise RuntimeError((self._folder / "rtsp.log").read_text())
            time.sleep(0.02)

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def url(self, path, password=PASSWORD):
        """As a person would paste it, with nothing escaped."""
        return f"rtsp://{USER}:{password}@127.0.0.1:{self.port}/{path}"

    def publish(self, video, *paths):
        urls = [f"rtsp://127.0.0.1:{self.port}/{path}" for path in paths]
        return self._spawn([sys.executable, "-m", "tests.support.rtsp", video, *urls], REPOSITORY)

    def _spawn(self, command, folder):
        with (self._folder / "rtsp.log").open("ab") as log:
            self._children.append(
                subprocess.Popen(
                    command, cwd=folder, env=clean_environment(), stdout=log, stderr=log
                )
            )
        return self._children[-1]


def _publish(video, url, start_share):
    with av.open(video) as source:
        template = source.streams.video[0]
        packets = [(bytes(each), each.is_keyframe) for each in source.demux(template) if each.size]
        key_frames = [index for index, (_, is_key) in enumerate(packets) if is_key]
        first = key_frames[int(start_share * len(key_frames))]
        step = 1 / template.average_rate
        while True:
            # As a camera does, it comes back when the server does.
            with (
                suppress(av.FFmpegError),
                av.open(url, "w", "rtsp", options={"rtsp_transport": "tcp"}) as target,
            ):
                stream, began = target.add_stream_from_template(template), time.monotonic()
                for number, (data, is_key) in enumerate(
                    itertools.islice(itertools.cycle(packets), first, None)
                ):
                    time.sleep(max(0, began + number * step - time.monotonic()))
                    packet = av.Packet(data)
                    packet.stream, packet.time_base, packet.is_keyframe = stream, step, is_key
                    packet.pts = packet.dts = number
                    target.mux(packet)
            time.sleep(0.2)


def _main(video, *urls):
    for number, url in enumerate(urls):
        arguments = video, url, number / len(urls)
        threading.Thread(target=_publish, args=arguments, daemon=True).start()
    parent = os.getppid()
    while os.getppid() == parent:
        time.sleep(0.5)


if __name__ == "__main__":
    _main(*sys.argv[1:])
