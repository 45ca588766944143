import json
import os
import subprocess
import sys

import numpy as np

# Forking after the imports halves their cost. torchrun sets the same variables.
TWO_PROCESSES = """
import json, os, socket, sys
import numpy as np
from tests.support.tiny_rcnn import course_of, tagged
from yesbox_vision.detectors.faster_rcnn import training
import pytest

pytestmark = pytest.mark.slow

with socket.create_server(("127.0.0.1", 0)) as probe:
    port = probe.getsockname()[1]
child = os.fork()
rank = str(int(child == 0))
os.environ.update(
    RANK=rank, LOCAL_RANK=rank, WORLD_SIZE="2", MASTER_ADDR="127.0.0.1", MASTER_PORT=str(port)
)
seen = []
training.converting.to_model = lambda net, *_: net
course = course_of(json.loads(sys.argv[1]), list(map(tagged, range(4))))
net = training.train(course, lambda memory, *_: seen.append(memory.state()))
weights = {name: each.numpy() for name, each in net.state_dict().items()}
np.savez(f"{sys.argv[2]}/{rank}.npz", **weights, **seen[-1])
if child:
    sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""


def test_two_processes_end_with_the_same_weights_and_every_image_scored(tiny, tmp_path):
    subprocess.run(
        [sys.executable, "-c", TWO_PROCESSES, json.dumps(tiny | {"steps": "2"}), tmp_path],
        env=os.environ | {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""},
        check=True,
        timeout=300,
    )
    first, second = (dict(np.load(tmp_path / f"{rank}.npz")) for rank in (0, 1))
    np.testing.assert_equal(first, second)
    # Each process saw two of the four.
    assert all(first[f"{number}/scores"].any() for number in range(4))
