import pytest

from kontextual import KontextualError
from kontextual.model.uri import to_uri


@pytest.mark.parametrize(
    "url",
    [
        "ftp://anna:hunter2@files.example/docs",
        "ftp://anna:hun/ter2@files.example/docs",
        "ftp://anna:/hunter2@files.example",
        "ftp://anna.berg:123/hunter2@files.example/docs",
        "ftp://anna:hun\nter2@files.example/docs",
        "imaps://anna@example.org:hun/ter2@mail.example",
        "smb://OFFICE/anna:hunter2@files.example/share",
        "https://files.example/a.pdf?signature=hunter2",
    ],
)
def test_a_url_that_holds_a_secret_is_refused(url):
    with pytest.raises(KontextualError) as refusal:
        to_uri(url)
    assert refusal.value.diagnostic.code == "source.credentials"
    assert "ter2" not in str(refusal.value)


@pytest.mark.parametrize(
    "url",
    [
        "imaps://anna@example.org@mail.example:993/INBOX",
        "s3://bucket/10:30/anna@example.org",
        "https://files.example/logo@2x.png",
        "https://files.example:8443/logo%402x.png",
        "http://127.0.0.1:8080/logo@2x.png",
        "sftp://anna@[::1]:2222/logo@2x.png",
    ],
)
def test_an_at_sign_alone_is_no_secret(url):
    assert to_uri(to_uri(url)) == to_uri(url)
