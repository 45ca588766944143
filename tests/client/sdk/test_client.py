import subprocess
import sys

import pytest
from tests.support.scripted import picture
from tests.support.scripted_server import IDS

import yesbox


def test_importing_the_package_and_the_commands_loads_nothing_heavy():
    code = "import sys, yesbox, yesbox.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"grpc", "google.protobuf", "numpy", "PIL", "rich", "torch"} & set(loaded)


def test_public_names_resolve_and_others_do_not():
    assert {"connect", "local", "Page", "NotReady"} <= set(dir(yesbox))
    assert all(getattr(yesbox, name) for name in yesbox.__all__)
    assert not hasattr(yesbox, "Nonsense")


def test_a_project_from_creation_to_deletion(server):
    client = server.client
    project = client.create_project("yard", ["cat", "forklift"], seed=7)
    info = client.get_project("yard").info()
    assert (info.id, info.start, info.seed, info.detector) == (project.id, "auto", 7, "quick")
    assert [each.pretrained_label for each in info.classes] == ["cat", ""]
    with pytest.raises(yesbox.AlreadyExists):
        client.create_project("yard")

    assert project.add_classes("pallet").class_names == ("cat", "forklift", "pallet")
    changed = project.update(start="examples")
    assert (changed.start, changed.pretrained_model) == ("examples", info.pretrained_model)
    assert project.update(detector="quick").start is yesbox.Start.EXAMPLES

    client.delete_project("yard")
    with pytest.raises(yesbox.NotFound):
        project.info()


def test_projects_are_listed_beyond_one_page(server):
    names = [f"p{number:02}" for number in range(53)]
    for name in names:
        server.client.create_project(name)
    assert [info.name for info in server.client.list_projects()] == names


def test_an_unknown_start_says_what_to_type(server):
    with pytest.raises(yesbox.InvalidInput, match="'magic'; use one of: auto, examples"):
        server.client.create_project("yard", start="magic")


def test_images_are_listed_and_come_back_as_they_were_added(project):
    assert [(image.id, image.names) for image in project.images()] == [
        (image_id, (name,)) for name, image_id in IDS.items()
    ]
    assert list(project.images([])) == []
    assert project.image(IDS["b.png"]).width == 200
    assert project.download_image(IDS["b.png"]) == picture(1)
    with pytest.raises(yesbox.NotFound):
        project.image("0" * 64)
