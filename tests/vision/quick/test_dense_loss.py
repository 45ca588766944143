import math

import pytest
import torch

from yesbox_vision.detectors.quick.dense_head import DenseOutput, cell_centres
from yesbox_vision.detectors.quick.dense_loss import (
    DenseTarget,
    assign_cells,
    dense_loss,
    quality_focal_loss,
)

NONE = torch.zeros(0, 4)
NO_LABELS = torch.zeros(0, dtype=torch.long)


def centres(rows, columns):
    return cell_centres(rows, columns, torch.device("cpu"))


def test_a_box_owns_its_central_half_and_a_tiny_one_its_own_cell():
    boxes = torch.tensor([[0.0, 0, 4, 4], [5.6, 0.1, 5.8, 0.3]])
    assert assign_cells(centres(4, 6), boxes).view(4, 6).tolist() == [
        [-1, -1, -1, -1, -1, 1],
        [-1, 0, 0, -1, -1, -1],
        [-1, 0, 0, -1, -1, -1],
        [-1, -1, -1, -1, -1, -1],
    ]


def test_a_contested_cell_goes_to_the_box_centred_on_it():
    boxes = torch.tensor([[0.0, 0, 8, 1], [4, 0, 5, 1]])
    assert assign_cells(centres(1, 8), boxes).tolist() == [-1, -1, 0, 0, 1, 0, -1, -1]


def test_quality_focal_loss_by_hand():
    loss = quality_focal_loss(torch.zeros(2), torch.tensor([0.5, 1.0]))
    assert loss.tolist() == pytest.approx([0, math.log(2) * 0.25])


def gradients(background_weight, rejected=NONE, rejected_labels=NO_LABELS, ignored=NONE):
    """Three cells in a row, each of which predicts its own square and favours class 0."""
    cells = centres(1, 3)
    objects = torch.zeros(3, requires_grad=True)
    classes = torch.tensor([[2.0, 0]] * 3, requires_grad=True)
    output = DenseOutput(objects, classes, torch.cat([cells - 0.5, cells + 0.5], dim=1))
    target = DenseTarget(NONE, NO_LABELS, rejected, rejected_labels, ignored, background_weight)
    dense_loss(output, cells, target)[0].backward()
    return objects.grad, classes.grad


def test_unmarked_cells_count_little_unless_the_image_is_complete():
    assert gradients(0.1)[0].tolist() == pytest.approx((0.1 * gradients(1)[0]).tolist())


def test_a_candidate_with_no_verdict_is_not_taught_as_background():
    objects, _ = gradients(1, ignored=torch.tensor([[1.0, 0, 2, 1]]))
    assert (objects > 0).tolist() == [True, False, True]


def test_nothing_inside_a_crowd_is_taught_as_background():
    objects, _ = gradients(1, ignored=torch.tensor([[1.0, -9, 9, 9]]))
    assert (objects > 0).tolist() == [True, False, False]


def test_a_no_pushes_down_its_own_class_and_hardly_another():
    box = torch.tensor([[0.0, 0, 1, 1]])
    own_objects, own_classes = gradients(0, box, torch.tensor([0]))
    other_objects, _ = gradients(0, box, torch.tensor([1]))
    assert own_objects[1:].tolist() == [0, 0]
    assert own_classes[0, 0] > 0 > own_classes[0, 1]
    assert own_objects[0] > 100 * other_objects[0]


def tag_gradients(boxes=NONE, labels=NO_LABELS, **tags):
    cells = centres(1, 1)
    objects, classes = torch.zeros(1, requires_grad=True), torch.zeros(1, 2, requires_grad=True)
    found = torch.tensor([[0.1, 0.1, 0.9, 0.9]], requires_grad=True)
    target = DenseTarget(boxes, labels, NONE, NO_LABELS, NONE, 0, **tags)
    loss, _ = dense_loss(DenseOutput(objects, classes, found), cells, target)
    return torch.autograd.grad(loss, [objects, classes, found])


def test_an_absent_class_renames_an_object_and_only_all_of_them_deny_it():
    objects, classes, _ = tag_gradients(absent=(0,))
    # The object score squared, times the softmax's gradient.
    assert (objects.item(), classes[0].tolist()) == (0, pytest.approx([0.125, -0.125]))
    assert tag_gradients(absent=(0, 1))[0] > 0


def test_a_pseudo_box_with_no_trust_teaches_only_its_class():
    box, label = torch.tensor([[0.0, 0, 1, 1]]), torch.tensor([1])
    objects, classes, boxes = tag_gradients(box, label, trust=(0,))
    assert not objects.any() and not boxes.any()
    assert classes[0, 1] < 0
    assert all(each.any() for each in tag_gradients(box, label, trust=(1,)))
