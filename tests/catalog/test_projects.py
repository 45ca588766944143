from concurrent.futures import ThreadPoolExecutor

import pytest
from tests.support.services import LabelsOnlyProposals, wait_until
from tests.support.uploads import create_project, noise_image, upload

from yesbox.errors import AlreadyExists, InvalidInput, NotFound, Unavailable
from yesbox.v1 import catalog_pb2 as pb
from yesbox.v1.events_pb2 import ProjectChanged, ProjectDeleted
from yesbox.v1.resources_pb2 import START_AUTO, START_EXAMPLES, START_PRETRAINED, START_UNSPECIFIED


@pytest.fixture
def proposals():
    return LabelsOnlyProposals()


@pytest.fixture
def running(start_services, proposals):
    return start_services("catalog", proposals=proposals)


def classes(project):
    return [(each.id, each.name, each.pretrained_label) for each in project.classes]


def add_classes(stubs, project, *names):
    request = pb.AddClassesRequest(project_id=project.id, class_names=names)
    return stubs.catalog.AddClasses(request).project


def test_a_new_project_has_defaults_and_matched_classes(running, proposals):
    project = create_project(
        running.stubs, " yard ", ["Pedestrians", "forklift", "FORKLIFT"], START_UNSPECIFIED, seed=7
    )
    assert classes(project) == [(1, "Pedestrians", "person"), (2, "forklift", "")]
    assert (project.start, project.detector, project.seed) == (START_AUTO, "quick", 7)
    assert proposals.asked_for == ["facebook/detr-resnet-50"]
    for request in (pb.GetProjectRequest(name="yard"), pb.GetProjectRequest(project_id=project.id)):
        assert running.stubs.catalog.GetProject(request).project == project


def test_a_repeated_request_is_recognised_but_a_taken_name_is_not_given_away(running):
    project = create_project(running.stubs, request_id="one")
    assert create_project(running.stubs, request_id="one") == project
    create_project(running.stubs, "anonymous")
    for name, request_id in (("yard", "two"), ("anonymous", "")):
        with pytest.raises(AlreadyExists, match=name):
            create_project(running.stubs, name, request_id=request_id)


def test_proposals_is_needed_only_when_there_is_a_class_to_match(start_services):
    stubs = start_services("catalog").stubs
    create_project(stubs, "drawn", ["person"], START_EXAMPLES)
    empty = create_project(stubs, "empty", [], START_AUTO)
    with pytest.raises(Unavailable, match="yesbox serve proposals"):
        add_classes(stubs, empty, "person")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"classes": ["persn"], "start": START_PRETRAINED}, "'persn'.*'person'.*--start examples"),
        ({"detector": "yolo"}, "'yolo'.*quick"),
        ({"name": " "}, "project name"),
        ({"start": 99}, "99"),
    ],
)
def test_a_bad_project_is_refused_and_leaves_nothing(running, fields, message):
    with pytest.raises(InvalidInput, match=message):
        create_project(running.stubs, **fields)
    assert not running.stubs.catalog.ListProjects(pb.ListProjectsRequest()).projects


def test_an_update_matches_again_and_only_real_changes_are_announced(running):
    changes = running.listen(ProjectChanged)
    project = create_project(running.stubs, classes=["cars", "forklift"], pretrained_model="mine")

    def update(**fields):
        request = pb.UpdateProjectRequest(project_id=project.id, **fields)
        return running.stubs.catalog.UpdateProject(request).project

    updated = update(start=START_AUTO)
    assert classes(updated) == [(1, "cars", "car"), (2, "forklift", "")]
    assert updated.pretrained_model == "mine"
    with pytest.raises(InvalidInput, match="forklift"):
        update(start=START_PRETRAINED)
    assert update(detector="quick") == add_classes(running.stubs, project, "CARS") == updated
    assert classes(update(start=START_EXAMPLES))[0] == (1, "cars", "")
    assert [changes.get().project_id for _ in range(3)] == [project.id] * 3
    assert changes.drain() == []


def test_classes_added_at_once_each_get_an_id_of_their_own(running):
    project = create_project(running.stubs, classes=["car"], start=START_AUTO)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda name: add_classes(running.stubs, project, name, "knives"), "abcdef"))
    ids, names, labels = zip(*classes(add_classes(running.stubs, project)), strict=True)
    assert ids == tuple(range(1, 9))
    assert sorted(names) == sorted([*"abcdef", "car", "knives"])
    assert labels[names.index("knives")] == "knife"


def test_projects_are_paged_by_name(running):
    for name in "dbca":
        create_project(running.stubs, name)
    request = pb.ListProjectsRequest(page_size=2)
    first = running.stubs.catalog.ListProjects(request)
    request.page_token = first.next_page_token
    second = running.stubs.catalog.ListProjects(request)
    assert [project.name for project in (*first.projects, *second.projects)] == list("abcd")
    assert not second.next_page_token


def test_deleting_frees_the_name_and_the_files_of_that_project_alone(running):
    stubs, deletions = running.stubs, running.listen(ProjectDeleted)
    doomed, kept = create_project(stubs, "doomed"), create_project(stubs, "kept")
    for project in (doomed, kept):
        upload(stubs, project.id, {"a.jpg": noise_image(0)})
    for _ in range(2):
        stubs.catalog.DeleteProject(pb.DeleteProjectRequest(project_id=doomed.id))

    assert deletions.get().project_id == doomed.id
    wait_until(lambda: not (running.workspace.objects / doomed.id).exists())
    assert len(list((running.workspace.objects / kept.id).iterdir())) == 1
    with pytest.raises(NotFound):
        stubs.catalog.ListImages(pb.ListImagesRequest(project_id=doomed.id))
    assert create_project(stubs, "doomed").image_count == 0
