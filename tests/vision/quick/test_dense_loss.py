import math

import numpy as np
import pytest
import torch

from yesbox_vision.boxes import as_boxes
from yesbox_vision.detectors.quick.dense_head import DenseHead, DenseOutput, cell_centres
from yesbox_vision.detectors.quick.dense_loss import (
    DenseTarget,
    assign_cells,
    dense_loss,
    quality_focal_loss,
)
from yesbox_vision.detectors.quick.head_training import loss_of

NONE = as_boxes([])
NO_LABELS = np.zeros(0, np.int64)


def centres(rows, columns):
    return cell_centres(rows, columns, torch.device("cpu"))


def test_a_box_owns_its_central_half_and_a_tiny_one_its_own_cell():
    boxes = torch.tensor([[0.0, 0, 4, 4], [5.6, 0.1, 5.8, 0.3]])
    assert assign_cells(centres(4, 6), boxes[None]).view(4, 6).tolist() == [
        [-1, -1, -1, -1, -1, 1],
        [-1, 0, 0, -1, -1, -1],
        [-1, 0, 0, -1, -1, -1],
        [-1, -1, -1, -1, -1, -1],
    ]


def test_a_contested_cell_goes_to_the_box_centred_on_it():
    boxes = torch.tensor([[0.0, 0, 8, 1], [4, 0, 5, 1]])
    assert assign_cells(centres(1, 8), boxes[None])[0].tolist() == [-1, -1, 0, 0, 1, 0, -1, -1]


def test_quality_focal_loss_by_hand():
    loss = quality_focal_loss(torch.zeros(2), torch.tensor([0.5, 1.0]))
    assert loss.tolist() == pytest.approx([0, math.log(2) * 0.25])


def loss_of_one(output, cells, target):
    inside = torch.ones(1, len(cells), dtype=torch.bool)
    return dense_loss(DenseOutput(*(each[None] for each in output)), cells, inside, [target])[0]


def gradients(background_weight, rejected=NONE, rejected_labels=NO_LABELS, ignored=NONE):
    """Three cells in a row, each of which predicts its own square and favours class 0."""
    cells = centres(1, 3)
    objects = torch.zeros(3, requires_grad=True)
    classes = torch.tensor([[2.0, 0]] * 3, requires_grad=True)
    output = DenseOutput(objects, classes, torch.cat([cells - 0.5, cells + 0.5], dim=1))
    target = DenseTarget(NONE, NO_LABELS, rejected, rejected_labels, ignored, background_weight)
    loss_of_one(output, cells, target).backward()
    return objects.grad, classes.grad


def test_unmarked_cells_count_little_unless_the_image_is_complete():
    assert gradients(0.1)[0].tolist() == pytest.approx((0.1 * gradients(1)[0]).tolist())


def test_a_candidate_with_no_verdict_is_not_taught_as_background():
    objects, _ = gradients(1, ignored=as_boxes([[1.0, 0, 2, 1]]))
    assert (objects > 0).tolist() == [True, False, True]


def test_nothing_inside_a_crowd_is_taught_as_background():
    objects, _ = gradients(1, ignored=as_boxes([[1.0, -9, 9, 9]]))
    assert (objects > 0).tolist() == [True, False, False]


def test_a_no_pushes_down_its_own_class_and_hardly_another():
    box = as_boxes([[0.0, 0, 1, 1]])
    own_objects, own_classes = gradients(0, box, np.array([0]))
    other_objects, _ = gradients(0, box, np.array([1]))
    assert own_objects[1:].tolist() == [0, 0]
    assert own_classes[0, 0] > 0 > own_classes[0, 1]
    assert own_objects[0] > 100 * other_objects[0]


def tag_gradients(boxes=NONE, labels=NO_LABELS, **tags):
    cells = centres(1, 1)
    objects, classes = torch.zeros(1, requires_grad=True), torch.zeros(1, 2, requires_grad=True)
    found = torch.tensor([[0.1, 0.1, 0.9, 0.9]], requires_grad=True)
    target = DenseTarget(boxes, labels, NONE, NO_LABELS, NONE, 0, **tags)
    loss = loss_of_one(DenseOutput(objects, classes, found), cells, target)
    return torch.autograd.grad(loss, [objects, classes, found])


def test_an_absent_class_renames_an_object_and_only_all_of_them_deny_it():
    objects, classes, _ = tag_gradients(absent=(0,))
    # The object score squared, times the softmax's gradient.
    assert (objects.item(), classes[0].tolist()) == (0, pytest.approx([0.125, -0.125]))
    assert tag_gradients(absent=(0, 1))[0] > 0


def test_a_pseudo_box_with_no_trust_teaches_only_its_class():
    box, label = as_boxes([0, 0, 1, 1]), np.array([1])
    objects, classes, boxes = tag_gradients(box, label, trust=(0,))
    assert not objects.any() and not boxes.any()
    assert classes[0, 1] < 0
    assert all(each.any() for each in tag_gradients(box, label, trust=(1,)))


def random_example(rng):
    rows, columns = rng.integers(2, 9, 2)

    def boxes():
        starts = rng.uniform(-1, [columns, rows], (rng.integers(4), 2))
        return as_boxes(np.hstack([starts, starts + rng.uniform(1, 4, starts.shape)]))

    true, noes = boxes(), boxes()
    target = DenseTarget(
        true,
        rng.integers(3, size=len(true)),
        noes,
        rng.integers(3, size=len(noes)),
        boxes(),
        rng.choice([0, 0.1, 1]),
        absent=tuple(range(rng.integers(4))),
        trust=tuple(rng.random(rng.integers(len(true) + 1))),
    )
    return torch.from_numpy(rng.integers(-9, 9, (rows, columns, 6), np.int8)), target


@pytest.mark.parametrize("seed", range(10))
def test_windows_of_any_sizes_teach_the_same_together_as_apart(seed):
    torch.manual_seed(seed)
    head, rng = DenseHead(6, 3).eval(), np.random.default_rng(seed)
    head.locate.bias.data[0] = 0
    examples = [random_example(rng) for _ in range(4)]

    together, weight = loss_of(head, examples)
    losses, weights = zip(*(loss_of(head, [each]) for each in examples), strict=True)

    assert weight == pytest.approx(sum(weights))
    found, wanted = (torch.autograd.grad(x, head.parameters()) for x in (together, sum(losses)))
    torch.testing.assert_close(found, wanted, rtol=1e-3, atol=1e-3)
