import json


def test_a_token_is_printed_once_listed_and_revoked(yesbox, invoke, server, project):
    secret = yesbox("token", "create", "bob", "--projects", "pets").stdout.strip()
    listing = yesbox("token", "list").stdout
    name, role, _created, projects = listing.splitlines()[1].split()
    assert (name, role, projects) == ("bob", "reviewer", "pets") and secret not in listing

    as_bob = {"YESBOX_SERVER": server.address, "YESBOX_TOKEN": secret}
    status = json.loads(invoke("status", "--json", **as_bob).stdout)
    assert (status["project"], status["dead_letters"]) == ("pets", None)
    assert "admin" in invoke("token", "list", status=1, **as_bob).stderr

    yesbox("token", "revoke", "bob")
    assert json.loads(yesbox("token", "list", "--json").stdout)[0]["revoked"]


def test_a_token_is_for_all_projects_only_on_request(yesbox):
    assert "--all-projects" in yesbox("token", "create", "bob", status=1).stderr
