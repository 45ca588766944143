import tomllib

from tests.support.requirements import REPOSITORY


def test_the_client_repeats_the_roots_version_scripts_and_first_dependencies():
    text = (REPOSITORY / "pyproject.toml").read_text()
    root = tomllib.loads(text)["project"]
    client = tomllib.loads((REPOSITORY / "client/pyproject.toml").read_text())["project"]
    client_part = text.partition("# The services.")[0]

    assert client["dependencies"] == [d for d in root["dependencies"] if f'"{d}"' in client_part]
    assert not [d for d in client["dependencies"] if "torch" in d or "onnx" in d]
    for key in ("name", "version", "requires-python", "scripts"):
        assert client[key] == root[key]
