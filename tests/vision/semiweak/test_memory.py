import numpy as np
import pytest
import safetensors.numpy

from yesbox_vision.boxes import as_boxes, scale_of
from yesbox_vision.semiweak.memory import ScoreMemory
from yesbox_vision.semiweak.settings import SemiWeakOptions

LEFT, RIGHT = [0, 0, 0.25, 0.5], [0.75, 0, 1, 0.5]
LOGITS = np.float32([[10, 99, -10]])


@pytest.fixture
def memory():
    memory = ScoreMemory(SemiWeakOptions())
    memory.add("a/b.jpg", as_boxes([LEFT, RIGHT]), {2, 0})
    return memory


def scores(memory, label):
    return memory.scores_of("a/b.jpg", label)[1].tolist()


def test_each_class_that_is_present_takes_its_own_logit(memory):
    memory.update("a/b.jpg", as_boxes(LEFT), LOGITS)
    assert (scores(memory, 0), scores(memory, 2)) == (pytest.approx([9, 0]), pytest.approx([-9, 0]))
    drawn = memory.sample("a/b.jpg", np.random.default_rng(0))
    assert (drawn.boxes.tolist(), drawn.labels.tolist()) == ([LEFT, RIGHT], [0, 2])


def test_a_score_stays_with_its_object_when_the_image_is_flipped(memory):
    memory.update("a/b.jpg", as_boxes(LEFT), LOGITS, mirrored=True)
    assert scores(memory, 0) == pytest.approx([0, 9])
    rng = np.random.default_rng(0)
    assert memory.sample("a/b.jpg", rng).boxes[0].tolist() == RIGHT
    assert memory.sample("a/b.jpg", rng, mirrored=True).boxes[0].tolist() == LEFT


def test_scores_gather_over_views_of_different_sizes(memory):
    memory.update("a/b.jpg", as_boxes([0, 0, 100, 150]) / scale_of((400, 300)), LOGITS)
    # Half of the proposal, so its weight is 0.45.
    memory.update("a/b.jpg", as_boxes([0, 0, 300, 225]) / scale_of((1200, 900)), LOGITS)
    assert scores(memory, 0) == pytest.approx([0.55 * 9 + 0.45 * 10, 0])


def test_new_proposals_inherit_by_overlap_and_not_by_row(memory):
    memory.update("a/b.jpg", as_boxes(LEFT), LOGITS)
    memory.replace_proposals("a/b.jpg", as_boxes([[0.4, 0, 0.6, 1], RIGHT, [0, 0, 0.25, 0.25]]))
    assert scores(memory, 0) == pytest.approx([0, 0, 0.45 * 9])


def test_a_checkpoint_brings_back_proposals_classes_and_scores(memory):
    memory.update("a/b.jpg", as_boxes(LEFT), LOGITS)
    memory.add("empty", as_boxes(LEFT), ())
    restored = ScoreMemory(SemiWeakOptions())
    restored.add("a/b.jpg", as_boxes([RIGHT]), {1})
    restored.restore(safetensors.numpy.load(safetensors.numpy.save(memory.state())))
    assert restored.scores_of("a/b.jpg", 2)[0].tolist() == [LEFT, RIGHT]
    assert scores(restored, 2) == pytest.approx([-9, 0])
    restored.update("empty", as_boxes(LEFT), LOGITS)
    assert len(restored.sample("empty", np.random.default_rng(0))) == 0
