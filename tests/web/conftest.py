import httpx
import pytest
from playwright.sync_api import expect, sync_playwright
from tests.support.requirements import require_program
from tests.support.review_app import Backend, RunningServer
from tests.support.review_page import ReviewPage

QUIET_BROWSER = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@pytest.fixture(scope="module")
def backend(tmp_path_factory):
    running = Backend(tmp_path_factory.mktemp("workspace"))
    yield running
    running.stop()


@pytest.fixture
def serve(backend):
    servers = []

    def start(project, client=None):
        servers.append(RunningServer(client or backend.client, project))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def sign_in(serve):
    """Returns an HTTP client that has opened the link, and sends what the page would."""
    clients = []

    def start(project, client=None):
        server = serve(project, client)
        clients.append(httpx.Client(base_url=server.origin, trust_env=False))
        clients[-1].get(server.url)
        clients[-1].headers["Origin"] = server.origin
        return clients[-1]

    yield start
    for client in clients:
        client.close()


# Not for the whole session: while Playwright runs, no other event loop can use this thread.
@pytest.fixture(scope="module")
def browser():
    path = require_program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=QUIET_BROWSER)
        yield chromium
        chromium.close()


@pytest.fixture
def open_review(browser, serve):
    """Any script error or breach of the content security policy fails the test."""
    # At this size a page holds 12 crops.
    context = browser.new_context(viewport={"width": 1000, "height": 660})
    expect.set_options(timeout=30_000)
    faults = []
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("console", lambda line: "Policy" in line.text and faults.append(line.text))

    def start(project, place="", client=None):
        page = context.new_page()
        page.goto(serve(project, client).url + place)
        return ReviewPage(page)

    yield start
    context.close()
    assert faults == []
