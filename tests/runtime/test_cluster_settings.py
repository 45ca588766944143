import os
import subprocess
import sys

import pytest

from yesbox.errors import InvalidInput
from yesbox_services.runtime.cluster.settings import DatabaseSettings, ServiceSettings
from yesbox_services.runtime.settings import load

VALID = {"root_token": "r" * 32, "peers": "proxy:8080"}


def test_a_service_does_not_start_without_a_token():
    environment = {key: value for key, value in os.environ.items() if not key.startswith("YESBOX_")}
    environment |= {"YESBOX_PEERS": "127.0.0.1:1", "YESBOX_LISTEN": "127.0.0.1:0"}
    command = [sys.executable, "-m", "yesbox", "serve", "--cluster", "catalog"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (1, "Error: YESBOX_ROOT_TOKEN: Field required.\n")


@pytest.mark.parametrize(
    ("kind", "given", "variable"),
    [
        (ServiceSettings, VALID | {"root_token": "hunter2"}, "YESBOX_ROOT_TOKEN"),
        (ServiceSettings, VALID | {"listen": "hunter2"}, "YESBOX_LISTEN"),
        (ServiceSettings, VALID | {"tls_certificate": __file__}, "YESBOX_TLS_KEY"),
        (DatabaseSettings, {"url": "mysql://me:hunter2@db/yesbox"}, "YESBOX_DATABASE_URL"),
        (DatabaseSettings, {"url": "postgresql://me:a@hunter2@db/yesbox"}, "YESBOX_DATABASE_URL"),
    ],
)
def test_a_wrong_setting_is_named_and_its_value_is_not(kind, given, variable):
    with pytest.raises(InvalidInput, match=variable) as caught:
        load(kind, **given)
    assert "hunter2" not in str(caught.value)


def test_peers_are_reached_by_tls_unless_told_otherwise():
    assert load(ServiceSettings, **VALID).peer_tls is True
    settings = load(
        ServiceSettings, **VALID | {"peers": "catalog=a:1, oracle=b:2", "peer_tls": "false"}
    )
    assert (settings.peer_addresses, settings.peer_tls) == (
        {"catalog": "a:1", "oracle": "b:2"},
        False,
    )
