import subprocess
import sys

import pytest
from tests.support.tiny_rcnn import boxed, course_of, tagged

from yesbox_vision.detectors import read_options
from yesbox_vision.detectors.course import Effort
from yesbox_vision.detectors.faster_rcnn.batches import draw_views
from yesbox_vision.detectors.faster_rcnn.options import Options
from yesbox_vision.detectors.faster_rcnn.plan import make_plan
from yesbox_vision.detectors.faster_rcnn.team import join_team
from yesbox_vision.detectors.faster_rcnn.training import plan_for


def test_the_papers_recipe():
    plan = make_plan(Options(recipe="paper"), Effort.FULL, 4000, on_gpu=True)
    assert (plan.architecture.backbone, plan.batch, plan.steps) == ("vgg16", 8, 10_000)
    assert plan.short_sides == (480, 576, 688, 864, 1200)
    rates = [plan.learning_rate * plan.rate_factor(step) for step in (2499, 2500, 4999, 5000)]
    assert rates == pytest.approx([1e-2, 1e-3, 1e-3, 1e-4])
    assert plan.mixed_precision


def test_steps_grow_with_the_effort_and_a_batch_divides_among_processes():
    plans = [make_plan(Options(), effort, 300, on_gpu=False, processes=3) for effort in Effort]
    assert [(plan.steps, plan.batch) for plan in plans] == [(60, 3), (600, 3), (1200, 3)]


def test_a_run_without_tags_takes_the_steps_of_one_with_them():
    images = [boxed(0)] * 10 + [tagged(1)] * 190
    courses = [course_of({"tags": tags}, images) for tags in ("true", "false")]
    with_tags, without = (plan_for(course, course.options, join_team()) for course in courses)
    assert with_tags == without


def test_seven_in_ten_images_are_boxed_however_few_those_are():
    plan = make_plan(Options(steps=500), Effort.FULL, 0, on_gpu=False)
    steps = draw_views([boxed(0)], list(map(tagged, range(1, 30))), plan, Options(), seed=0)
    views = [view for views in steps for view in views]
    assert sum(view.image.complete for view in views) == pytest.approx(700, abs=45)
    assert sum(view.mirrored for view in views) == pytest.approx(500, abs=50)
    assert len({view.image.key for view in views}) == 30


def test_an_unknown_backbone_is_refused_with_what_to_type():
    with pytest.raises(ValueError, match=r"backbone of faster-rcnn.*resnet101"):
        read_options("faster-rcnn", {"backbone": "../vit"})


def test_settings_and_models_need_no_torch():
    package = "yesbox_vision.detectors.faster_rcnn"
    code = f"import sys, {package}.options, {package}.model; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
