import pytest

from tests import servers


class Bucket:
    def __init__(self, port, name):
        import s3fs

        self.url = f"s3://{name}/docs"
        self.store = s3fs.S3FileSystem(
            endpoint_url=f"http://{servers.HOST}:{port}", use_listings_cache=False
        )
        self.store.mkdir(name)

    def write(self, texts):
        self.store.pipe({f"{self.url}/{name}": text.encode() for name, text in texts.items()})

    def texts(self, workspace):
        return {a.uri.removeprefix(self.url + "/"): a.document.text for a in workspace.assets()}


@pytest.fixture
def relay(s3_server, monkeypatch):
    """All that the product sends to the object store passes this."""
    with servers.Relay(s3_server) as running:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{servers.HOST}:{running.port}")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "testing")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "s3cr3t-of-the-test")
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield running


@pytest.fixture
def bucket(s3_server, relay):
    import s3fs

    s3fs.S3FileSystem.clear_instance_cache()  # An earlier test's driver knows another relay.
    return Bucket(s3_server, f"bucket-{relay.port}")
