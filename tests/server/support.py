"""A real `kontextual serve` on loopback, and its clients."""

import json
import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.support import COMMAND, SCRIPTED, cli, until

TOKEN = "the-administrators-token"


class Server:
    def __init__(self, process, home, announced):
        self.process, self.home = process, home
        self.url, self.link = announced["url"], announced["link"]
        self.clients = []
        self.admin, self.nobody = self.client(TOKEN), self.client(None)

    def client(self, token):
        headers = {"authorization": f"Bearer {token}"} if token else {}
        client = httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)
        client.token = token
        self.clients.append(client)
        return client

    def new_reader(self, name, *principals):
        asking = [word for who in principals for word in ("--as", who)]
        made = cli("tokens", "create", name, *asking, "--json", cwd=self.home)
        return self.client(json.loads(made.stdout)["token"])

    def get(self, route, **query):
        response = self.admin.get(route, params=query)
        assert response.status_code == 200, response.text
        return response.json()

    def settle(self):
        """Wait until every source has been read, and the index has it."""

        def is_idle():
            status = self.get("/v1/status")
            is_watching = self.log.count("Watching") >= len(status["watched"])
            is_behind = status["index"]["lag"] or status["is_indexing"]
            return is_watching and not (status["unfinished_jobs"] or is_behind)

        until(is_idle, 240)

    def finished(self, job):
        def ended():
            found = self.get(f"/v1/jobs/{job['job_id']}")
            return found["state"] not in ("queued", "running", "retried") and found

        return until(ended)

    def names(self, **query):
        return [a["uri"].rpartition("/")[2] for a in self.get("/v1/assets", **query)["items"]]

    def id_of(self, path):
        return until(lambda: self.get("/v1/assets", path=os.fspath(path))["items"])[0]["asset_id"]

    @property
    def log(self):
        return (self.home / "server.err").read_text()


@contextmanager
def serving(*arguments, home=None, token=TOKEN):
    home = home or Path.cwd()
    fixed = "serve", "--port", "0", "--settle", "0.1", "--workers", "1", "--plugin", SCRIPTED
    command = [*COMMAND, *fixed, "--json", *map(os.fspath, arguments)]
    environment = os.environ | {"KONTEXTUAL_TOKEN": token}
    with (
        (home / "server.err").open("wb") as errors,
        subprocess.Popen(
            command, cwd=home, env=environment, stdout=subprocess.PIPE, stderr=errors
        ) as process,
    ):
        server = None
        try:
            announced = process.stdout.readline()
            assert announced.startswith(b'{"url"'), (home / "server.err").read_text()
            yield (server := Server(process, home, json.loads(announced)))
            if "Traceback" in server.log:
                raise AssertionError(server.log[-2000:])
        finally:
            for client in server.clients if server else ():
                client.close()
            process.kill()


@contextmanager
def open_folder():
    """One that everyone may enter, which pytest's own are not."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder).resolve()


def error_of(response):
    return response.status_code, response.json()["error"]["code"]
