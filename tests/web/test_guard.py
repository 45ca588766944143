import re
import socket
from contextlib import ExitStack

import httpx
import pytest
from starlette.testclient import TestClient

import yesbox
from yesbox import InvalidInput
from yesbox_services.web import ReviewServer
from yesbox_services.web.app import review_app
from yesbox_services.web.sign_in import TokenGuard


@pytest.fixture(scope="module")
def project(backend):
    return backend.project(images=1)


def test_every_route_is_closed_without_the_secret(project, serve):
    server = serve(project)
    image_id = next(project.images()).id
    reads = ["/", "/?key=wrong", "/?key=é", "/js/main.js", "/api/project", "/no/such/path"]
    reads += [f"/api/images/{image_id}/picture?long_side=64", "/api/downloads/dataset.zip"]
    routes = [
        (verb, root + re.sub(r"\{\w+\}", "1", path))
        for path, verbs in review_app().openapi()["paths"].items()
        for verb in verbs
        for root in ("", f"/projects/{project.id}")
    ]
    with httpx.Client(base_url=server.origin, trust_env=False) as stranger:
        stranger.headers["Origin"] = server.origin
        port = stranger.base_url.port
        for cookies in {}, {f"yesbox_key_{port}": "wrong", "yesbox_reviewer": "eve"}:
            stranger.cookies = cookies
            assert {stranger.get(path).status_code for path in reads} == {403}
            assert {stranger.request(*route).status_code for route in routes} == {403}
            assert stranger.post("/api/classes", json={"names": ["dog"]}).status_code == 403
    assert "dog" not in project.info().class_names


def test_the_link_moves_its_secret_into_a_cookie_that_scripts_cannot_read(project, serve):
    reply = httpx.get(serve(project).url, trust_env=False)
    assert (reply.status_code, reply.headers["location"]) == (303, "/")
    cookies = reply.headers.get_list("set-cookie")
    assert len(cookies) == 2
    assert all("HttpOnly" in cookie and "SameSite=strict" in cookie for cookie in cookies)


def test_a_browser_keeps_its_reviewer_name_on_another_port(project, serve):
    with httpx.Client(trust_env=False) as browser:
        first, second = (browser.get(serve(project).url).cookies for _ in range(2))
    other = httpx.get(serve(project).url, trust_env=False).cookies
    assert first["yesbox_reviewer"] == second["yesbox_reviewer"] != other["yesbox_reviewer"]


def test_other_hosts_and_origins_are_refused_even_with_the_cookie(project, sign_in):
    page = sign_in(project)
    cookie = {"Cookie": "; ".join(f"{name}={value}" for name, value in page.cookies.items())}

    def status(**headers):
        return page.post("/api/retry", headers=cookie | headers).status_code

    assert status() == 200
    assert status(Host="localhost:9000", Origin="http://localhost:9000") == 200
    for host in "rebound.example", "127.0.0.1.rebound.example":
        assert status(Host=host, Origin=f"http://{host}") == 403
    for origin in "http://other.example", "http://127.0.0.1:1", "null":
        assert status(Origin=origin) == 403
    del page.headers["Origin"]
    assert status() == 403
    assert page.get("/api/project").status_code == 200
    assert page.get("/api/project", headers={"Sec-Fetch-Site": "same-site"}).status_code == 403


def test_the_page_may_load_only_its_own_files(project, sign_in):
    page = sign_in(project)
    policy = page.get("/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    assert page.get("/%2e%2e/guard.py").status_code == 404


def test_a_port_in_use_is_one_clear_line(backend, project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(InvalidInput, match=f"port {port}: .* Choose another"):
            ReviewServer(backend.client, project, port=port)


def test_a_signed_in_reviewer_is_told_their_rights_and_kept_to_their_project(backend, project):
    other = backend.project(images=0)
    token = backend.client.admin.create_token("dana", "reviewer", projects=[project.name])
    with ExitStack() as clients:

        def connect(token):
            return clients.enter_context(yesbox.connect(backend.services.address, token=token))

        page = TestClient(TokenGuard(connect), headers={"Origin": "http://testserver"})
        assert page.get(f"/projects/{project.id}/api/person").status_code == 401
        page.post("/sign-in", data={"token": token})
        person = page.get(f"/projects/{project.id}/api/person").json()
        assert [name for name, value in person.items() if value] == ["has_signed_in"]
        listed = page.get(f"/projects/{project.id}/api/projects").json()
        assert [each["name"] for each in listed] == [project.name]
        assert page.get(f"/projects/{other.id}/api/labels").status_code == 403
