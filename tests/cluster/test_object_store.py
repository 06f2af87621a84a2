import threading
import zipfile
from pathlib import Path

import pytest

from kontextual import Scan, Workspace
from kontextual.testing import check_connector
from kontextual_plugins.connectors.object_store import ObjectStore
from tests.support import background, cli, codes, counts, until


def refusal(status, code):
    body = f"<Error><Code>{code}</Code><Message>No.</Message></Error>"
    return f"HTTP/1.1 {status} No\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()


def test_it_keeps_the_connectors_contract(bucket):
    bucket.write({"a::b +c%20?.txt": "Apples", "empty": "", "deep/ü.txt": "Pears"})
    check_connector(ObjectStore(), bucket.url, lambda: bucket.write({"deep/ü.txt": "Plums"}))


def test_a_listing_of_several_pages_is_followed_through_its_changes(bucket, workspace):
    texts = {f"{number}.txt": f"File {number}" for number in range(1003)}
    bucket.write(texts)
    bucket.store.pipe(f"{bucket.url}-sibling/other.txt", b"Not under the prefix")
    assert counts(workspace.ingest(bucket.url)) == {"succeeded": 1003}
    bucket.write({"1.txt": "Edit 1", "2.txt": "File 2"})  # The same size; the same content.
    bucket.store.rm(f"{bucket.url}/999.txt")
    assert counts(workspace.ingest(bucket.url)) == {"succeeded": 1, "skipped": 1001, "deleted": 1}
    del texts["999.txt"]
    assert bucket.texts(workspace) == texts | {"1.txt": "Edit 1"}
    assert workspace.explain(f"{bucket.url}/1.txt").on_disk == "unchanged"
    for path in Path(".kontextual").iterdir():
        assert b"s3cr3t" not in path.read_bytes()


def test_a_listing_is_fetched_only_as_it_is_used(bucket, relay):
    bucket.write({f"{number}.txt": "Text" for number in range(3)})
    requests = []
    relay.intercept = lambda data: requests.append(data) if b"list-type" in data else None
    connector = ObjectStore()
    connector.configure({"s3": {"s3_additional_kwargs": {"MaxKeys": 1}}})
    seen = [len(requests) for _ in connector.list(Scan(bucket.url, lambda *_: None))]
    assert seen == [seen[0], seen[0] + 1, seen[0] + 2]


@pytest.mark.parametrize("content", [b"", b"A file named like the folder"])
def test_an_object_named_like_the_prefix_hides_nothing(bucket, workspace, content):
    bucket.write({"a.txt": "Apples", "b.txt": "Pears", "c.txt": "Plums"})
    bucket.store.pipe(bucket.url, content)
    assert counts(workspace.ingest(bucket.url)) == {"succeeded": 3 + bool(content)}
    bucket.store.rm(f"{bucket.url}/c.txt")
    assert workspace.ingest(bucket.url).counts.deleted == 1


def test_one_object_needs_no_right_to_list(bucket, relay, workspace):
    bucket.write({"a.txt": "Apples"})
    relay.intercept = lambda data: refusal(403, "AccessDenied") if b"list-type" in data else None
    assert workspace.ingest(f"{bucket.url}/a.txt").state == "completed"
    assert bucket.texts(workspace) == {"a.txt": "Apples"}


def test_an_archived_object_is_called_so_and_is_read_once_restored(bucket, workspace):
    place = {"Bucket": bucket.url.split("/")[2], "Key": "docs/old.txt"}
    bucket.store.call_s3("put_object", Body=b"Apples", StorageClass="GLACIER", **place)
    job = workspace.ingest(bucket.url)
    assert codes(workspace, job) == {"old.txt": ("failed", "source.archived")}
    bucket.store.call_s3("restore_object", RestoreRequest={"Days": 1}, **place)
    workspace.ingest(bucket.url)
    assert bucket.texts(workspace) == {"old.txt": "Apples"}


def test_objects_are_read_concurrently(bucket, relay):
    bucket.write({f"{number}.txt": "x" * (number + 1) for number in range(16)})
    company, met = threading.Barrier(2), threading.Event()

    def hold_until_another_comes(data):
        if data.startswith(b"GET") and b".txt HTTP" in data and not met.is_set():
            company.wait(30)
            met.set()

    relay.intercept = hold_until_another_comes
    with Workspace(workers=1) as workspace:
        assert counts(workspace.ingest(bucket.url)) == {"succeeded": 16}
    assert met.is_set()


def test_throttling_and_silence_are_retried_and_a_denied_object_is_quarantined(bucket, relay):
    bucket.write({"busy.txt": "A", "silent.txt": "BB", "denied.txt": "CCC"})
    answers = {b"busy": [refusal(503, "SlowDown")] * 6, b"silent": [b""] * 2}

    def misbehave(data):
        name = data.partition(b".txt HTTP")[0].rpartition(b"/")[2]
        if name == b"denied":
            return refusal(403, "AccessDenied")
        return answers[name].pop() if answers.get(name) else None

    relay.intercept = misbehave
    settings = "read_timeout = 1, retries = { total_max_attempts = 1 }"
    Path("kontextual.toml").write_text(f"[options.fsspec.s3]\nconfig_kwargs = {{ {settings} }}")
    with Workspace(config="kontextual.toml") as workspace:
        assert codes(workspace, workspace.ingest(bucket.url, attempts=6, backoff=0.001)) == {
            "busy.txt": ("succeeded",),
            "silent.txt": ("succeeded",),
            "denied.txt": ("quarantined", "source.permission_denied"),
        }
    assert not any(answers.values())


@pytest.mark.parametrize("answer", [refusal(403, "AccessDenied"), refusal(404, "NoSuchBucket")])
def test_a_failed_listing_deletes_nothing(bucket, relay, workspace, answer):
    bucket.write({"a.txt": "Apples"})
    workspace.ingest(bucket.url)
    relay.intercept = lambda data: answer if b"list-type" in data else None
    job = workspace.ingest(bucket.url, allow_deletes=True, attempts=1)
    assert (job.state, bucket.texts(workspace)) == ("failed", {"a.txt": "Apples"})


def test_a_missing_bucket_is_an_error(bucket):
    assert "does not exist" in cli("ingest", "s3://no-such-bucket/docs", status=1).stdout


def test_a_bucket_is_watched_by_polling(bucket):
    bucket.write({"a.txt": "Apples", "b.txt": "Pears"})
    with background("watch", bucket.url, "--settle", "0", "--rescan", "0.2") as watcher:
        until(lambda: watcher.out.read_text().count("created") == 2)
        bucket.write({"a.txt": "Quince"})
        bucket.store.rm(f"{bucket.url}/b.txt")
        until(lambda: {"updated", "deleted"} <= set(watcher.out.read_text().split()))


def test_any_other_driver_serves_too(workspace):
    pytest.importorskip("fsspec")
    with zipfile.ZipFile("box.zip", "w") as archive:
        archive.writestr("docs/a.txt", "Apples")
    Path("kontextual.toml").write_text(f"[options.fsspec.zip]\nfo = '{Path.cwd()}/box.zip'")
    assert "1 succeeded" in cli("ingest", "zip://docs").stdout
    assert "adapter.unavailable" in cli("ingest", "nonsense://docs", status=1).stdout
