"""The built-in embedders: a real ONNX model, and a server on loopback."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from kontextual import KontextualError, Workspace
from kontextual_plugins.embedders import hub
from tests.questions.support import asked
from tests.questions.topical import Topical
from tests.servers import HOST, answering, free_port
from tests.support import cli, require

MODEL = "Xenova/all-MiniLM-L6-v2"
KEY = "sk-the-key-of-the-test"
pytestmark = pytest.mark.usefixtures("embed_extra")


@pytest.fixture
def notices(share):
    share.write("gate.txt", "Keep dogs on a lead.")
    share.write("office.txt", "Each salary is paid monthly.")
    share.write("press.txt", "Rinse the cloths with drinking water.")
    Path("kontextual.toml").write_text("[options.openai]\nbatch = 2\nretries = 1\n")
    with Workspace(config="kontextual.toml", workers=1) as workspace:
        workspace.ingest(share)
        yield workspace


@pytest.fixture
def model_folder():
    try:
        return hub.fetch(MODEL)
    except KontextualError as error:
        require(False, str(error))


def test_the_default_model_finds_what_is_meant_in_any_company(notices, model_folder):
    assert notices.index(embed=True).model == f"onnx:{MODEL}"
    assert asked(notices, "Are pets allowed?")[0] == "gate.txt"
    assert asked(notices, "When do employees get their money?")[0] == "office.txt"
    embedder = notices._registry.named("embedder", "onnx")
    [alone] = embedder.embed(MODEL, ["Dogs"], question=False)
    first, long = embedder.embed(MODEL, ["Dogs", "word " * 3000], question=False)
    assert (alone == first).all() and long.shape == (384,)
    assert os.environ["ORT_DISABLE_TELEMETRY"] == os.environ["HF_HUB_DISABLE_TELEMETRY"] == "1"


def test_a_model_in_a_folder_is_built_again_when_it_changes(notices, model_folder, caplog):
    shutil.copytree(model_folder, "model", ignore=shutil.ignore_patterns("model.onnx"))
    assert notices.index(model="model").model == f"onnx:{Path('model').resolve()}"
    before = notices.retrieve("pets")
    Path("model/1_Pooling").mkdir(exist_ok=True)
    Path("model", hub.POOLING).write_text('{"pooling_mode_cls_token": true}')
    with Workspace() as later:
        assert asked(later, "dogs") == ["gate.txt"] and "is not the one" in caplog.text
        later.index()
        after = later.retrieve("pets")
    assert after[0].id == before[0].id and after[0].score != before[0].score


def test_no_model_and_no_network_say_what_to_do(notices, tmp_path):
    cut_off = {"HF_HOME": str(tmp_path / "hub"), "HF_ENDPOINT": f"http://{HOST}:{free_port()}"}
    said = cli("index", "--embed", status=1, env=os.environ | cut_off).stderr
    assert "could not be downloaded" in said and "name their folder" in said
    with pytest.raises(KontextualError, match="There is no model in"):
        notices.index(model="share")
    assert asked(notices, "dogs") == ["gate.txt"]


@pytest.mark.parametrize("failing", [hub.POOLING, f"{hub.WEIGHTS[0]}_data", hub.WEIGHTS[0]])
def test_a_download_that_broke_off_is_not_taken_for_the_whole_model(tmp_path, failing):
    files = {hub.TOKENIZER, hub.POOLING, f"{hub.WEIGHTS[0]}_data", *hub.WEIGHTS[:2]}
    refused = {failing}

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            name = self.path.partition("/resolve/")[2].partition("/")[2]
            self.send_response(400 if name in refused else 200 if name in files else 404)
            if name not in files:
                self.send_header("X-Error-Code", "EntryNotFound")
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", hashlib.sha256(name.encode()).hexdigest()[:40])
            self.send_header("Content-Length", "2")
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"{}")

        def log_message(self, *_):
            pass

    def fetch():
        own = {"HF_HUB_CACHE": str(tmp_path), "HF_ENDPOINT": f"http://{HOST}:{http.server_port}"}
        program = "from kontextual_plugins.embedders import hub; print(hub.fetch('a/b'), end='')"
        command = [sys.executable, "-c", program]
        return subprocess.run(command, env=os.environ | own, capture_output=True, text=True)

    with answering(ThreadingHTTPServer((HOST, 0), Hub)) as http:
        first = fetch()
        refused.clear()
        second = fetch()
    assert "could not be downloaded" in first.stderr
    assert Path(second.stdout, failing).is_file(), second.stderr


@pytest.fixture
def server(monkeypatch):
    """It notes each request, and gives the answers in `script` before it works."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            http.seen.append((time.monotonic(), self.path, self.headers["Authorization"], body))
            made = enumerate(Topical().embed(body["model"], body["input"], question=True))
            data = [{"index": index, "embedding": vector} for index, vector in made][::-1]
            status, answer = http.script.pop(0) if http.script else (200, {"data": data})
            self.send_response(status)
            self.send_header("Retry-After", "1")
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        def log_message(self, *_):
            pass

    with answering(ThreadingHTTPServer((HOST, 0), Handler)) as http:
        http.seen, http.script = [], []
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://{HOST}:{http.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        yield http


def test_a_server_is_asked_in_batches_and_waited_for(notices, server):
    server.script = [(429, {"error": {"message": "Rate limit reached"}})]
    notices.index(model="openai:small")
    times, paths, keys, bodies = zip(*server.seen, strict=True)
    assert times[1] - times[0] >= 1 and [len(body["input"]) for body in bodies] == [1, 1, 2, 1]
    assert (set(paths), set(keys)) == ({"/v1/embeddings"}, {f"Bearer {KEY}"})
    assert (asked(notices, "puppy")[0], asked(notices, "wages")[0]) == ("gate.txt", "office.txt")
    stored = [path.read_bytes() for path in Path(".kontextual").rglob("*") if path.is_file()]
    assert not any(KEY.encode() in content for content in stored)


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ([(401, {"error": f"Incorrect API key: {KEY[:9]}"})], "the key was refused"),
        ([(404, {"error": f"No model for {KEY}"})], "No model for ***"),
        ([(503, {})] * 2, "status 503"),
        ([(200, {"data": []})], "shape"),
        ([(200, {"choices": 1})], "`data`"),
    ],
)
def test_a_server_that_refuses_is_an_error_without_the_key(notices, server, script, said):
    server.script = list(script)
    with pytest.raises(KontextualError) as caught:
        notices.index(model="openai:small")
    assert said in str(caught.value) and KEY[:9] not in str(caught.value.diagnostic)
    assert len(server.seen) == len(script) and asked(notices, "dogs") == ["gate.txt"]


@pytest.mark.parametrize("key", [KEY, ""])
def test_a_password_in_netrc_is_not_sent_in_place_of_the_key(notices, server, monkeypatch, key):
    Path("netrc").write_text("default login anna password hunter2\n")
    monkeypatch.setenv("NETRC", os.path.abspath("netrc"))
    monkeypatch.setenv("OPENAI_API_KEY", key)
    notices.index(model="openai:small")
    assert {sent for _, _, sent, _ in server.seen} == {f"Bearer {key}" if key else None}


def test_no_server_is_taken_for_granted(notices, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    with pytest.raises(KontextualError, match="needs a server's URL"):
        notices.index(model="openai:small")


def test_a_model_can_be_loaded_after_vectors_were_searched():
    program = "import kontextual.index.likeness, onnxruntime"
    quiet = os.environ | {"ORT_DISABLE_TELEMETRY": "1"}
    assert subprocess.run([sys.executable, "-c", program], env=quiet).returncode == 0
