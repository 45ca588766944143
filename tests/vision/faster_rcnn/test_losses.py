import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.support.tiny_rcnn import boxed, lesson

from yesbox_vision.boxes import Detections, as_boxes
from yesbox_vision.detectors.course import Effort
from yesbox_vision.detectors.faster_rcnn import losses, network
from yesbox_vision.detectors.faster_rcnn.architecture import Architecture, Sides
from yesbox_vision.detectors.faster_rcnn.batches import load_batch
from yesbox_vision.detectors.faster_rcnn.optimiser import Optimiser
from yesbox_vision.detectors.faster_rcnn.options import Options
from yesbox_vision.detectors.faster_rcnn.plan import make_plan
from yesbox_vision.detectors.faster_rcnn.targets import View, make_targets

LEFT, RIGHT = [0, 0, 0.4, 0.4], [0.6, 0.6, 1, 1]
RULES = losses.Rules(8, 0.25, 0.5, 0.5)
# Of the background and of two classes.
CHANCES = torch.tensor([[0.5, 0.3, 0.2]])
NONE = Detections.of()
CPU = torch.device("cpu")


def target_of(image, pseudo=NONE, *, truth=False, view=None):
    view = view or View(image, False, (100, 100))
    return make_targets([view], [pseudo], 2, CPU, pseudo_boxes_are_truth=truth)


def judged(image, region=RIGHT, **more):
    """Both stages' losses for one region; the first as a multiple of a sure example's."""
    candidates = torch.tensor([region, [5, 5, 6, 6], [5, 5, 6, 6], [5, 5, 6, 6]]) * 100.0
    picks = losses.pick(candidates[None], target_of(image, **more), RULES)
    picks = losses.Picks(*(each[picks.indices == 0] for each in picks))
    first = losses.object_loss(torch.zeros(1), picks) / math.log(2)
    return float(first), float(losses.class_loss(CHANCES.log(), picks)), float(picks.box_weights)


def no(label):
    return Detections.of([RIGHT], [0], [label])


def cost(chance):
    return -math.log(chance)


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ({"complete": True}, (1, cost(0.5), 0)),
        ({}, (0.1, 0.1 * cost(0.5), 0)),
        ({"complete_labels": frozenset({1})}, (0.1, cost(0.8) + 0.1 * cost(0.5), 0)),
        ({"complete_labels": frozenset({0, 1})}, (1, cost(0.5), 0)),
        ({"rejected": no(0)}, (0, cost(0.7), 0)),
        ({"rejected": Detections.join([no(0), no(1)])}, (1, cost(0.5), 0)),
        ({"ignored": as_boxes(RIGHT)}, (0, 0, 0)),
        ({"ignored": as_boxes([0, 0.5, 4, 4]), "complete": True}, (0, 0, 0)),
    ],
)
def test_what_a_region_away_from_the_boxes_teaches(said, expected):
    assert judged(lesson(boxes=[LEFT], labels=[0], **said)) == pytest.approx(expected)


def test_a_box_teaches_its_class_and_a_verified_one_teaches_edges_less():
    image = lesson(boxes=[RIGHT], labels=[1], ignored=as_boxes(RIGHT))
    assert judged(image) == pytest.approx((1, cost(0.2), 1))
    assert judged(replace(image, exact=~image.exact)) == pytest.approx((1, cost(0.2), 0.5))


def test_a_near_miss_is_surely_not_of_that_class_but_may_be_of_another():
    image = lesson(boxes=[[0.6, 0.6, 1, 0.72]], labels=[0])
    assert judged(image) == pytest.approx((0.1, cost(0.7) + 0.1 * cost(0.5), 0))


def test_pseudo_boxes_teach_edges_and_background_only_when_taken_as_truth():
    image = lesson(present=frozenset({0}), complete_labels=frozenset({1}))
    pseudo = Detections.of([LEFT], [0], [0])
    assert judged(image, LEFT, pseudo=pseudo) == pytest.approx((1, cost(0.3), 0))
    assert judged(image, LEFT, pseudo=pseudo, truth=True) == pytest.approx((1, cost(0.3), 1))
    assert judged(image, pseudo=pseudo) == pytest.approx((0.1, cost(0.8) + 0.1 * cost(0.5), 0))
    assert judged(image, pseudo=pseudo, truth=True) == pytest.approx((1, cost(0.5), 0))


def test_a_pseudo_box_gives_way_to_a_box_and_to_a_no_of_its_class():
    image = lesson(boxes=[LEFT], labels=[1], rejected=no(0))
    pseudo = Detections.of([LEFT, RIGHT, RIGHT], [0, 0, 0], [0, 0, 1])
    assert target_of(image, pseudo).labels.tolist() == [[2, 2]]


@settings(max_examples=20)
@given(st.integers(0, 12), st.integers(1, 12), st.integers(0, 2))
def test_picks_keep_to_the_share_of_positives_and_always_hold_the_noes(hits, others, noes):
    candidates = torch.tensor([LEFT] * hits + [RIGHT] * (others + noes)) * 100.0
    is_no = torch.arange(len(candidates)) >= hits + others
    target = target_of(lesson(boxes=[LEFT], labels=[0]))
    picks = losses.pick(candidates[None], target, RULES, is_no[None])
    count = min(len(candidates), 8)
    positives = min(hits, count // 4)
    assert (picks.labels > 0).sum() == positives
    assert picks.valid.sum() == min(count, positives + others + noes)
    assert is_no[picks.indices[picks.valid]].sum() >= min(noes, count // 4)


@pytest.mark.parametrize("max_pairs", [1, 1000])
def test_what_fills_up_a_shorter_list_is_never_picked(max_pairs, monkeypatch):
    monkeypatch.setattr(losses, "MAX_PAIRS", max_pairs)
    images = [lesson(boxes=[LEFT, RIGHT], labels=[0, 1]), lesson(boxes=[RIGHT], labels=[0])]
    views = [View(image, False, (100, 100)) for image in images]
    targets = make_targets(views, [NONE] * 2, 2, CPU, pseudo_boxes_are_truth=False)

    picks = losses.pick(targets.boxes, targets, RULES._replace(positive_share=1))

    assert picks.valid.sum(dim=1).tolist() == [2, 1]
    assert picks.labels.sort().values.tolist() == [[1, 2], [0, 1]]


@pytest.mark.parametrize("mirrored", [False, True])
def test_boxes_follow_the_pixels_through_flips_and_rescaling(mirrored):
    view = View(boxed(2), mirrored, (48, 32))
    pixels = load_batch([view]).pixels[0].numpy()
    rows, columns = np.nonzero(pixels[..., 0] > 185)
    painted = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    assert target_of(None, view=view).boxes[0, 0].tolist() == pytest.approx(painted, abs=1e-3)


def test_on_fully_boxed_images_the_loss_and_the_step_follow_torchvisions(monkeypatch):
    torch.manual_seed(0)
    shape = Architecture("test_resnet", 16, 8)
    net = network.build_network(network.empty_classifier("test_resnet"), shape, Sides(64, 128), 2)
    network.start_training(net)
    # With room for every anchor and region, neither side leaves anything to chance.
    net.rpn.fg_bg_sampler.batch_size_per_image = 10_000
    net.roi_heads.fg_bg_sampler.batch_size_per_image = 10_000
    monkeypatch.setattr(losses, "ANCHOR_RULES", losses.ANCHOR_RULES._replace(size=10_000))
    views = [View(boxed(number), False, (128, 64)) for number in (0, 1)]
    batch = load_batch(views)
    targets = make_targets(views, [NONE] * 2, 2, CPU, pseudo_boxes_are_truth=False)

    theirs = net(
        list((batch.pixels.permute(0, 3, 1, 2) / 255).contiguous()),
        [{"boxes": b, "labels": c} for b, c in zip(targets.boxes, targets.labels, strict=True)],
    )
    weights = [each for each in net.parameters() if each.requires_grad]
    slopes = torch.autograd.grad(sum(theirs.values()), weights)
    net.to(memory_format=torch.channels_last)
    ours, _ = losses.Learner(net, 10_000, None)(batch.pixels, batch.sizes_hw, targets)
    assert ours.item() == pytest.approx(sum(theirs.values()).item(), rel=1e-4)

    # Adam's first step moves every weight against its slope, however it lies in memory.
    before = [each.detach().clone() for each in weights]
    plan = make_plan(Options(steps=1), Effort.FULL, 0, on_gpu=False)
    Optimiser(net, plan, torch.device("cpu")).descend(ours, 0)
    for old, new, slope in zip(before, weights, slopes, strict=True):
        steep = slope.abs() > max(0.1 * slope.abs().max(), 1e-5)
        assert torch.equal((old - new)[steep].sign(), slope[steep].sign())
