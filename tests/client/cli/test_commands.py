import json
from pathlib import Path

import pytest
from tests.support.scripted import picture
from tests.support.scripted_server import CAT, DOG, IDS


def test_a_labelled_set_goes_in_and_comes_out(yesbox, pets):
    imported = yesbox("import", pets, "--class-map", "cat=lion,yak=")
    assert imported.stdout == "Added 3 images and 5 boxes of 2 classes (coco).\n"
    status = json.loads(yesbox("status", "--json").stdout)
    assert (status["project"], status["images"], status["boxes"]) == ("default", 3, 5)
    assert (status["model"], status["device"]) == (None, "cpu")

    assert "Left out, as not reviewed: 1 image" in yesbox("export", "set").stdout
    exported = json.loads(Path("set/annotations.json").read_text())
    assert [each["name"] for each in exported["categories"]] == ["lion", "dog"]
    assert len(exported["annotations"]) == 5
    assert "No image is complete" in yesbox("export", "set", "--only-complete", status=1).stderr


def test_predictions_are_queued_and_not_accepted(yesbox, server, pets):
    assert "5 predictions to verify" in yesbox("import", pets, "--as-predictions").stdout
    assert not server.oracle.labels


def test_an_unreadable_image_is_named_as_it_is_and_the_others_go_on(yesbox, tmp_path):
    (tmp_path / "good.png").write_bytes(picture(9))
    (tmp_path / "[bold]:smile:\x1b[2J.jpg").write_bytes(b"")
    result = yesbox("import", "*.png", "*.jpg")
    assert result.stdout == "Added 1 image; 1 refused.\n"
    assert result.stderr.startswith("Refused [bold]:smile:\\x1b[2J.jpg: ")
    assert "readable" in yesbox("import", "*.jpg", status=1).stderr


def test_training_listing_rolling_back_and_exporting_a_model(yesbox, server, project):
    assert "no model yet" in yesbox("model", "list").stdout
    server.training.add_model(held_out_ap50=61.25, note="[red]better[/red]")
    assert "Trained model 2" in yesbox("train").stdout
    _, second, first = yesbox("model", "list").stdout.splitlines()
    assert second.startswith("2 (in use)") and "not validated" in second
    assert "61.2" in first and first.endswith("[red]better[/red]")

    yesbox("model", "use", 1)
    listed = json.loads(yesbox("model", "list", "--json").stdout)
    assert [model["in_use"] for model in listed] == [False, True]
    assert "version 1, AP50 61.2" in yesbox("status").stdout
    yesbox("export", "m.onnx", "--format", "onnx")
    yesbox("export", ".", "--format", "onnx", "--version", 2)
    assert (Path("m.onnx").read_text(), Path("model.onnx").read_text()) == ("model 1", "model 2")


def test_detections_are_written_as_coco(yesbox, server, project, pets):
    yesbox("detect", pets, "--out", "found.json", status=1)
    assert not Path("found.json").exists()
    server.training.add_model()
    (pets / "broken.jpg").write_bytes(b"x")

    result = yesbox("detect", pets, "--out", "found.json", "--min-score", 0.5)

    assert result.stderr.startswith("Refused broken.jpg")
    found = json.loads(Path("found.json").read_text())
    assert [image["file_name"] for image in found["images"]] == list(IDS)
    assert [(a["category_id"], a["bbox"], a["score"]) for a in found["annotations"]] == [
        (DOG, [10, 20, 30, 40], 0.75)
    ] * 3


def test_json_stands_alone_on_standard_output(yesbox, server, project, pets):
    server.training.add_model()
    result = yesbox("evaluate", pets, "--json", "--class-map", "dog=wolf")
    assert json.loads(result.stdout)["ap50"] == 80
    assert "the model lacks them: wolf" in result.stderr
    assert "AP 40.0, AP50 80.0" in yesbox("evaluate", pets).stdout


def test_simulate_passes_its_options_on_and_calls_the_saving_modelled(yesbox, server, pets):
    server.oracle.add_page(CAT, [(IDS["a.png"], (0, 0, 40, 32)), (IDS["b.png"], (0, 0, 40, 24))])
    words = ("--out", "run", "--seed", 5, "--start", "examples", "--oracle-iou", 0.7)
    result = yesbox("simulate", pets, *words)
    assert "20.0% (1 of 5 in 3 images)" in result.stdout
    assert "modelled, not measured" in result.stdout
    info = server.client.get_project("default").info()
    assert (info.seed, info.start) == (5, "examples")
    assert not Path("run/workspace").exists()


def test_the_only_project_is_chosen_and_else_the_default(yesbox, server, project):
    def chosen(*words, **variables):
        return json.loads(yesbox("status", "--json", *words, **variables).stdout)["project"]

    assert chosen() == "pets"
    server.client.create_project("yard")
    assert "Choose with --project from: pets, yard" in yesbox("status", status=1).stderr
    assert chosen(YESBOX_PROJECT="yard") == "yard"
    assert chosen("--project", "pets", YESBOX_PROJECT="yard") == "pets"
    server.client.create_project("default")
    assert chosen() == "default"


def test_an_option_wins_over_the_other_ones_variable(invoke, server, project):
    remote = ("--server", server.address, "--token", server.token)
    assert "pets" in invoke("status", *remote, YESBOX_WORKSPACE="elsewhere").stdout
    local = invoke("status", "--workspace", "elsewhere", status=1, YESBOX_SERVER=server.address)
    assert "no workspace elsewhere" in local.stderr
    assert "not both" in invoke("status", *remote, "--workspace", "elsewhere", status=1).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("label empty", "no images in empty"),
        ("label --workspace mistyped", "no workspace"),
        ("train", "no workspace"),
        ("detect empty --out x.json", "no images in empty"),
        ("detect pets --out x.json --model none.onnx", "no file none.onnx"),
        ("detect pets --out x.json --model pets/a.png", "not an ONNX model"),
        ("detect pets --out empty", "is a folder"),
        ("evaluate empty", "no COCO"),
        ("simulate empty --out run", "no COCO"),
        ("simulate pets --out run --oracle-error 5", "from 0 to 1"),
        ("import pets --class-map cat", "OLD=NEW"),
        ("serve kitchen", "no service 'kitchen'"),
        ("status --server nowhere", "HOST:PORT"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing_behind(invoke, pets, tmp_path, words, message):
    (tmp_path / "empty").mkdir()
    (line,) = invoke(*words.split(), status=1).stderr.splitlines()
    assert message in line
    assert sorted(path.name for path in tmp_path.iterdir()) == ["empty", "pets"]


def test_failures_at_the_server_get_one_line_and_make_no_project(yesbox, server, pets, tmp_path):
    (tmp_path / "empty").mkdir()
    for words, message in [
        (("import", "empty"), "no images in empty"),
        (("label", pets, "--classes", "cot", "--start", "pretrained"), "did you mean 'cat'"),
        (("status", "--token", "wrong"), "token"),
    ]:
        (line,) = yesbox(*words, status=1).stderr.splitlines()
        assert message in line
    assert not server.client.list_projects()


def test_a_light_install_says_what_to_install(invoke, pets, monkeypatch):
    monkeypatch.setattr("yesbox.full_install.find_spec", lambda name: None)
    for words in (("demo",), ("label", pets), ("detect", pets, "--out", "x", "--model", "m")):
        assert "pip install ." in invoke(*words, status=1).stderr
