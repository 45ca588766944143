"""Every call and every page, through the proxy, for those who must not have them."""

import importlib
import pkgutil
import re
from pathlib import Path

import pytest
from google.protobuf.message_factory import GetMessageClass
from playwright.sync_api import expect, sync_playwright
from tests.support.cluster import browser_like, connect, eventually, next_task
from tests.support.requirements import REPOSITORY, require_program
from tests.support.review_page import ReviewPage
from tests.support.servers import unique

from yesbox import AccessDenied, NotAllowed, v1
from yesbox.transport import Stubs
from yesbox_services.web.app import STATIC, review_app

pytestmark = pytest.mark.cluster

METHODS = [
    method
    for module in pkgutil.iter_modules(v1.__path__)
    if module.name.endswith("_pb2")
    for service in importlib.import_module(
        f"yesbox.v1.{module.name}"
    ).DESCRIPTOR.services_by_name.values()
    for method in service.methods
]
# They read no project's data, or only that of the token's own projects.
ABOUT_NO_PROJECT = {"ListProjects", "ListPretrainedLabels", "GetDevice", "Evaluate"}
ROUTES = [
    (verb.upper(), re.sub(r"\{\w+\}", "1", path))
    for path, verbs in review_app().openapi()["paths"].items()
    for verb in verbs
]
FILES = [("GET", f"/{path.relative_to(STATIC)}") for path in STATIC.rglob("*.*")]


def refusals(cluster, token, project, methods):
    found = {}
    with Stubs.connect(cluster.address, token=token, tls=cluster.certificate) as stubs:
        for method in methods:
            stub = getattr(stubs, method.containing_service.name.removesuffix("Service").lower())
            request = GetMessageClass(method.input_type)()
            if hasattr(request, "project_id"):
                request.project_id = project.id
            with pytest.raises(AccessDenied) as caught:
                reply = getattr(stub, method.name)(
                    [request] if method.client_streaming else request
                )
                pytest.fail(
                    f"{method.name} answered {list(reply) if method.server_streaming else reply}"
                )
            found[method.name] = type(caught.value)
    return found


def test_the_walk_covers_every_call_in_the_protos():
    declared = re.findall(
        r"rpc (\w+)", "".join(map(Path.read_text, REPOSITORY.glob("protos/**/*.proto")))
    )
    assert sorted(method.name for method in METHODS) == sorted(declared)
    assert len(set(declared)) == len(declared), "the rules of access go by a call's short name"


@pytest.mark.parametrize("token", [None, "wrong", "ybx_unknown"])
def test_every_call_is_refused_without_a_token(cluster, new_project, token):
    assert set(refusals(cluster, token, new_project(), METHODS).values()) == {AccessDenied}


def test_every_call_is_refused_with_another_projects_token(cluster, client, new_project):
    ours, theirs = new_project(), new_project()
    token = client.admin.create_token(unique("eve"), "admin", projects=[theirs.name])
    guarded = [method for method in METHODS if method.name not in ABOUT_NO_PROJECT]
    assert set(refusals(cluster, token, ours, guarded).values()) == {NotAllowed}
    with connect(cluster, token) as outsider:
        assert [info.name for info in outsider.list_projects()] == [theirs.name]
        assert outsider.get_project(theirs.name).progress().images == 2
        with pytest.raises(NotAllowed):
            outsider.get_project(ours.name)


def test_every_page_is_refused_without_a_token_and_with_another_projects(
    cluster, client, new_project
):
    ours, theirs = new_project(), new_project()
    token = client.admin.create_token(unique("eve"), "admin", projects=[theirs.name])
    assert len(ROUTES) > 15

    def statuses(page, project):
        return {
            page.request(verb, f"/projects/{project.id}{path}").status_code
            for verb, path in (*ROUTES, *FILES)
        }

    with browser_like(cluster) as page:
        assert statuses(page, ours) == {401}
        outside = {path: page.request(verb, path).status_code for verb, path in (*ROUTES, *FILES)}
        assert {path for path, status in outside.items() if status != 401} == {
            *("/css/base.css", "/css/entrance.css", "/icon.svg")
        }
        for path in ("/", f"/projects/{ours.id}/"):
            assert page.get(path).headers["location"] == "/sign-in"

        cookie = page.post("/sign-in", data={"token": token}).headers["set-cookie"]
        assert "HttpOnly" in cookie and "Secure" in cookie
        assert statuses(page, ours) == {403}
        assert theirs.name in page.get("/").text and ours.name not in page.get("/").text
        retry = f"/projects/{theirs.id}/api/retry"
        assert page.post(retry).status_code == 200
        assert page.post(retry, headers={"Origin": "https://other.example"}).status_code == 403


def test_a_revoked_token_is_refused_by_every_replica(cluster, client, new_project):
    project, name = new_project(), unique("bob")
    token = client.admin.create_token(name, "reviewer", projects=[project.name])
    with connect(cluster, token) as bob, browser_like(cluster) as page:
        own = bob.get_project(project.name)
        page.post("/sign-in", data={"token": token})
        assert next_task(own)
        client.admin.revoke_token(name)

        def is_refused():
            try:
                own.progress()
            except AccessDenied:
                return True

        # The proxy takes the oracle's replicas in turn.
        eventually(lambda: all(is_refused() for _ in range(4)))
        eventually(lambda: page.get(f"/projects/{project.id}/api/project").status_code == 401)


def test_a_reviewer_signs_in_and_answers_a_page_under_the_tokens_name(cluster, client, new_project):
    project, name = new_project(), unique("carol")
    token = client.admin.create_token(name, "reviewer", projects=[project.name])
    chromium = require_program("chromium", "chromium-browser", "google-chrome")
    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=quiet)
        page = browser.new_page(ignore_https_errors=True)
        page.set_default_timeout(120_000)
        page.goto(f"https://{cluster.address}/")
        for attempt in ("ybx_wrong", token):
            page.get_by_label("Token").fill(attempt)
            page.get_by_role("button", name="Sign in").click()
            if attempt != token:
                page.get_by_text("wrong or has been revoked").wait_for()
        page.get_by_role("link", name=project.name).click()
        review = ReviewPage(page)
        review.tiles.first.wait_for()
        page.wait_for_function("() => document.querySelector('.tile img')?.naturalWidth > 0")
        review.answer()
        labels = eventually(lambda: [each for said in project.labels() for each in said.labels])
        assert {label.reviewer for label in labels} == {name}

        page.get_by_role("link", name="Projects").click()
        page.get_by_role("button", name="Sign out").click()
        page.get_by_label("Token").wait_for()
        page.goto(f"https://{cluster.address}/projects/{project.id}/")
        expect(page.get_by_label("Token")).to_be_visible()
        browser.close()
