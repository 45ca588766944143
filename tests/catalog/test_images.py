import hashlib
import io
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image
from tests.support.services import wait_until
from tests.support.uploads import create_project, noise_image, upload, upload_requests

from yesbox.errors import InvalidInput, NotFound
from yesbox.v1 import catalog_pb2 as pb
from yesbox.v1.events_pb2 import ImagesAdded
from yesbox.v1.resources_pb2 import Box


@pytest.fixture
def running(start_services):
    return start_services("catalog", settings={"max_file_bytes": 3_000_000})


@pytest.fixture
def stubs(running):
    return running.stubs


@pytest.fixture
def project_id(stubs):
    return create_project(stubs).id


def list_images(stubs, project_id, **fields):
    return stubs.catalog.ListImages(pb.ListImagesRequest(project_id=project_id, **fields))


def download(stubs, project_id, image_id, portable=False):
    request = pb.DownloadImageRequest(project_id=project_id, image_id=image_id, portable=portable)
    pieces = list(stubs.catalog.DownloadImage(request))
    return b"".join(piece.data for piece in pieces), pieces[0].extension


def test_the_same_bytes_are_stored_once_under_all_their_names(running, stubs, project_id):
    added, data = running.listen(ImagesAdded), noise_image(0)
    files = {"z.jpg": data, "sub\\copy.jpg": data}
    assert [response.known for response in upload(stubs, project_id, files)] == [False, True]
    assert [response.known for response in upload(stubs, project_id, files)] == [True, True]

    (image,) = list_images(stubs, project_id).images
    assert image.id == hashlib.sha256(data).hexdigest()
    assert (image.names, image.width, image.height) == (["z.jpg", "sub/copy.jpg"], 64, 48)
    assert [each.id for each in added.get().images] == [image.id]
    assert added.drain() == []


def test_bad_files_are_refused_by_name_and_the_others_go_on(stubs, project_id):
    files = {
        "first.jpg": noise_image(0),
        "empty.jpg": b"",
        "text.jpg": b"not an image",
        "cut.jpg": noise_image(1)[:-400],
        "huge.jpg": bytes(5_000_000),
        "..": noise_image(2),
        "last.png": noise_image(3, format="PNG"),
    }
    responses = upload(stubs, project_id, files)
    assert [response.name for response in responses] == list(files)
    assert [response.name for response in responses if not response.refusal] == [
        "first.jpg",
        "last.png",
    ]
    assert "limit of 3 MB" in responses[4].refusal
    assert len(list_images(stubs, project_id).images) == 2


def test_an_image_keeps_the_first_split_that_it_is_given(stubs, project_id):
    files = {"a.jpg": noise_image(0)}
    splits = [upload(stubs, project_id, files, s)[0].image.split for s in ("", "test", "train")]
    assert splits == ["", "test", "test"]
    assert "'dev'" in upload(stubs, project_id, files, "dev")[0].refusal


def test_images_are_announced_while_the_upload_goes_on(running, stubs, project_id):
    added, finish = running.listen(ImagesAdded), threading.Event()

    def slow_files():
        yield "a.jpg", noise_image(0)
        finish.wait(20)

    responses = stubs.catalog.AddImages(upload_requests(project_id, slow_files()))
    assert next(responses).name == added.get(2).images[0].names[0] == "a.jpg"
    finish.set()
    assert list(responses) == []


def test_racing_imports_count_each_image_once_and_pages_keep_the_order(running, stubs, project_id):
    added = running.listen(ImagesAdded)
    files = {f"{number}.jpg": noise_image(number) for number in range(150)}
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda _: upload(stubs, project_id, files), range(2)))
    assert sum(not response.known for result in results for response in result) == 150
    project = stubs.catalog.GetProject(pb.GetProjectRequest(project_id=project_id)).project
    assert project.image_count == 150
    events = added.drain(0.5)
    assert sum(len(event.images) for event in events) == 150
    assert len(events) < 50

    first = list_images(stubs, project_id, page_size=100)
    second = list_images(stubs, project_id, page_token=first.next_page_token)
    assert [image.names[0] for image in (*first.images, *second.images)] == list(files)
    wanted = [first.images[n] for n in (9, 2, 5)]
    assert list(list_images(stubs, project_id, image_ids=[i.id for i in wanted]).images) == wanted


def test_an_upload_to_a_project_that_is_deleted_leaves_no_file(running, stubs, project_id):
    deleted, folder = threading.Event(), running.workspace.objects / project_id

    def files():
        yield "a.jpg", noise_image(0)
        deleted.wait(20)
        yield "b.jpg", noise_image(1)

    responses = stubs.catalog.AddImages(upload_requests(project_id, files()))
    next(responses)
    stubs.catalog.DeleteProject(pb.DeleteProjectRequest(project_id=project_id))
    wait_until(lambda: not folder.exists())
    deleted.set()
    with pytest.raises(NotFound):
        next(responses)
    assert not folder.exists()


def test_downloads_give_the_original_or_an_upright_copy(stubs, project_id):
    exif = Image.Exif()
    exif[0x0112] = 6
    large, turned = noise_image(0, (900, 800), "PNG"), noise_image(1, exif=exif)
    first, second = (r.image for r in upload(stubs, project_id, {"a.jpg": large, "b.jpg": turned}))

    assert download(stubs, project_id, first.id) == (large, ".png")
    assert download(stubs, project_id, second.id) == (turned, ".jpg")
    upright = Image.open(io.BytesIO(download(stubs, project_id, second.id, portable=True)[0]))
    assert upright.size == (second.width, second.height) == (48, 64)


def test_an_image_is_not_reachable_through_another_project(stubs, project_id):
    image_id = upload(stubs, project_id, {"a.jpg": noise_image(0)})[0].image.id
    other = create_project(stubs, "other").id
    with pytest.raises(NotFound, match=image_id):
        download(stubs, other, image_id)
    with pytest.raises(NotFound, match=image_id):
        list_images(stubs, other, image_ids=[image_id])


def test_rendering_sizes_the_result_and_refuses_nonsense(stubs, project_id):
    image_id = upload(stubs, project_id, {"a.jpg": noise_image(0)})[0].image.id

    def render(long_side, region=None):
        request = pb.RenderImageRequest(
            project_id=project_id, image_id=image_id, region=region, long_side=long_side
        )
        return Image.open(io.BytesIO(stubs.catalog.RenderImage(request).jpeg)).size

    assert render(500) == (64, 48)
    assert render(100, Box(x1=-10, y1=0, x2=10, y2=10)) == (100, 50)
    for arguments in ((0,), (10**6,), (64, Box()), (64, Box(x2=float("nan"), y2=5))):
        with pytest.raises(InvalidInput):
            render(*arguments)
