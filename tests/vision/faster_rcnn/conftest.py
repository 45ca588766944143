import pytest
from tests.support.tiny_rcnn import tiny_settings


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return tiny_settings(tmp_path_factory.mktemp("weights"))
