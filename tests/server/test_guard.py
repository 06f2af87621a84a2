"""Who gets in, and what they then see."""

import re
from pathlib import Path

import pytest

from tests.server.support import TOKEN, error_of, serving
from tests.servers import free_port
from tests.support import cli, lines

OPEN = {"GET /healthz", "HEAD /healthz", "GET /sign-in", "POST /sign-in"}
FOR_READERS = {
    *("GET /openapi.json", "GET /v1/retrieve", "GET /v1/search", "GET /v1/assets", "POST /mcp"),
    *(f"GET /v1/assets/{{id}}{part}" for part in ("", "/original", "/pages/{n}")),
    *(f"GET /documents/{{id}}{part}" for part in ("", "/pages/{number}", "/details", "/versions")),
    *("GET /", "GET /files", "POST /sign-out"),
}


def every_route():
    from fastapi.routing import iter_route_contexts

    from kontextual import Workspace
    from kontextual.server.address import Address
    from kontextual.server.app import create_app
    from kontextual.server.site import Site

    with Workspace.in_memory() as workspace:
        address = Address("http://localhost", frozenset())
        site = Site(workspace, None, address, None, None, 0, {}, None)
        routes = iter_route_contexts(create_app(site).routes)
        return {f"{method} {route.path}" for route in routes for method in route.methods}


def test_every_route_admits_only_whom_it_is_for(share):
    """A new route is taken to be the administrator's until it is listed above."""
    routes = every_route()
    assert routes > OPEN | FOR_READERS and len(routes) > 45
    with serving(share) as server:
        reader, stranger = server.new_reader("anna"), server.client("ktx_" + "0" * 60)
        for route in sorted(routes - OPEN):
            method, path = re.sub(r"\{\w+\}", "1", route).split()
            for client in (server.nobody, stranger):
                assert error_of(client.request(method, path)) == (401, "request.unauthorized")
            is_refused = reader.request(method, path).status_code in (401, 403)
            assert is_refused == (route not in FOR_READERS), route
            assert server.admin.request(method, path).status_code not in (401, 403, 500), route
        assert server.nobody.get("/healthz").json() == {"ok": True}
        assert server.nobody.head("/healthz").status_code == 200
        assert server.nobody.get("/sign-in").status_code == 200


def test_a_reader_gets_nothing_of_what_they_may_not_read(orchard):
    finance = orchard.share / "finance"
    hidden, unknown = orchard.id_of(finance / "salaries.txt"), "f" * 32
    for route in ("/v1/retrieve", "/v1/search", "/v1/assets", "/", "/files"):
        for place in ({}, {"path": str(finance)}, {"path": str(orchard.share.path)}):
            query = {"q": "salary", "limit": 1000} | place
            seen = orchard.reader.get(route, params=query)
            assert (
                seen.status_code == 200 and "salaries" not in seen.text and "zloty" not in seen.text
            )
            assert "finance" not in seen.text or place.get("path") == str(finance)
        assert "salaries" in orchard.admin.get(route, params=query | {"path": str(finance)}).text
    for route in sorted(route[4:] for route in FOR_READERS if "{id}" in route):
        answers = [
            orchard.reader.get(route.format(id=id, n=1, number=1)) for id in (hidden, unknown)
        ]
        assert [answer.status_code for answer in answers] == [404, 404]
        assert answers[0].text.replace(hidden, unknown) == answers[1].text


def test_only_the_administrator_may_ask_as_somebody(orchard):
    narrowed = orchard.get("/v1/assets", **{"as": "user:anna"})
    assert narrowed == orchard.reader.get("/v1/assets").json() != orchard.get("/v1/assets")
    assert error_of(orchard.reader.get("/v1/assets?as=root")) == (403, "request.forbidden")
    owner = orchard.new_reader("owner", (orchard.share / "finance").owner())
    assert "salaries" in owner.get("/v1/search?q=salary").text


def test_a_token_is_stored_as_a_digest_and_revoked_at_once(durable):
    with serving() as server:
        reader = server.new_reader("anna", "group:pickers")
        assert reader.get("/v1/assets").status_code == 200
        altered = server.client(reader.token[:-1] + "01"[reader.token[-1] == "0"])
        assert altered.get("/v1/assets").status_code == 401
        [listed] = lines("tokens", "list", "--json")
        assert (listed["name"], listed["principals"]) == ("anna", ["group:pickers"])
        assert "token.exists" in cli("tokens", "create", "anna", status=1).stderr
        assert "no user" in cli("tokens", "create", "b", "--as", "no-such-user", status=1).stderr
        written = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
        assert reader.token[-40:].encode() not in written and TOKEN.encode() not in written
        cli("tokens", "revoke", "anna")
        assert reader.get("/v1/assets").status_code == 401
        assert "token.not_found" in cli("tokens", "revoke", "anna", status=1).stderr


def test_the_cookie_changes_nothing_for_another_site(orchard):
    browser, own = orchard.client(None), {"origin": orchard.url}
    assert browser.post("/sign-in", data={"token": "wrong"}).status_code == 401
    foreign = browser.post("/sign-in", data={"token": TOKEN}, headers={"origin": "http://a.test"})
    assert foreign.status_code == 403
    signed = browser.post("/sign-in", data={"token": TOKEN, "next": "//a.test"}, headers=own)
    assert signed.headers["location"] == "/"
    assert {"HttpOnly", "SameSite=lax"} < set(signed.headers["set-cookie"].split("; "))
    assert browser.get("/v1/status").status_code == 200
    for headers in (
        *({}, {"origin": "null"}, {"origin": "http://127.0.0.1:1"}),
        *({"sec-fetch-site": "cross-site"}, own | {"sec-fetch-site": "same-site"}),
    ):
        refused = browser.post("/v1/jobs/none/cancel", headers=headers)
        assert error_of(refused) == (403, "request.cross_site")
    for headers in (own, {"sec-fetch-site": "same-origin"}):
        assert browser.post("/v1/jobs/none/cancel", headers=headers).status_code == 404


@pytest.mark.parametrize("host", ["a.test", "localhost.a.test:80", "127.0.0.1.a.test", "[", ""])
def test_another_host_name_is_refused(orchard, host):
    refused = orchard.admin.get("/healthz", headers={"host": host})
    assert error_of(refused) == (400, "request.wrong_host")


def test_behind_a_proxy_every_address_has_the_prefix(share):
    share.write("a.txt", "Pears")
    port, host = free_port(), {"host": "files.test"}
    with serving(share, "--port", str(port), "--url", "https://files.test/team/k/") as server:
        assert server.link == "https://files.test/team/k/"
        for client in (server.admin, server.nobody):
            client.base_url = f"http://127.0.0.1:{port}/team/k"
            client.headers.update(host)
        server.settle()
        assert server.nobody.get("/healthz").status_code == 200
        sent_on = server.nobody.get("/jobs?state=failed", headers={"accept": "text/html"})
        assert sent_on.headers["location"] == "/team/k/sign-in?next=%2Fjobs%3Fstate%3Dfailed"
        form, origin = {"token": TOKEN, "next": "/jobs"}, {"origin": "https://files.test"}
        signed = server.nobody.post("/sign-in", data=form, headers=origin)
        assert signed.headers["location"] == "/team/k/jobs"
        assert {"Secure", "Path=/team/k"} < set(signed.headers["set-cookie"].split("; "))
        for route in ("/?q=pears", "/files", "/overview", "/jobs"):
            links = re.findall(r'(?:href|action|src)="(/[^"]*)"', server.admin.get(route).text)
            assert len(links) > 8 and all(link.startswith("/team/k/") for link in links)
        assert server.get("/openapi.json")["servers"] == [{"url": "/team/k"}]


def test_only_a_loopback_address_passes_without_a_warning():
    """A socket that is not bound has the address of all interfaces, and nothing can reach it."""
    import socket

    from kontextual.server.address import is_loopback

    for host, expected in (("127.0.0.1", True), (None, False)):
        with socket.socket() as probe:
            if host:
                probe.bind((host, 0))
            assert is_loopback(probe) == expected
