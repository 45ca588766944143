from tests.support.scripted_server import pets, project, server  # noqa: F401
