"""One cluster serves all these tests: docker-compose.yml, as `make cluster` runs it."""

import pytest
from tests.support.cluster import bring_up, connect
from tests.support.servers import start_kafka_with_tls, unique

from yesbox.formats import read_dataset
from yesbox_vision.virtual_world import write_street_dataset


@pytest.fixture(scope="session")
def started_cluster(servers):
    start_kafka_with_tls(servers)
    servers.up()
    bring_up(servers, [])
    return servers


@pytest.fixture
def cluster(started_cluster):
    """Whole again after each test, so that one failure does not bring others."""
    yield started_cluster
    processes = started_cluster.processes
    if down := [
        n for n in started_cluster.services if n != "migrate" and not processes[n].is_running
    ]:
        bring_up(started_cluster, down)


@pytest.fixture(scope="session")
def admin_token(started_cluster):
    with connect(started_cluster, started_cluster.root_token) as root:
        return root.admin.create_token("ada", "admin", projects=None)


@pytest.fixture(scope="session")
def client(started_cluster, admin_token):
    with connect(started_cluster, admin_token) as connected:
        yield connected


@pytest.fixture(scope="session")
def street_folder(tmp_path_factory):
    return write_street_dataset(tmp_path_factory.mktemp("street"), 12).parent


@pytest.fixture(scope="session")
def small_street(tmp_path_factory):
    return read_dataset(write_street_dataset(tmp_path_factory.mktemp("small-street"), 2, seed=1))


@pytest.fixture
def new_project(client, small_street):
    """A project whose two images' boxes await verdicts, or with `labelled` are taken as true."""
    made = []

    def create(*, labelled=False):
        made.append(project := client.create_project(unique("yard"), start="examples"))
        project.import_dataset(small_street, as_predictions=not labelled).wait()
        return project

    yield create
    for project in made:
        client.delete_project(project.name)
