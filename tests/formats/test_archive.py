import bz2
import gzip
import io
import lzma
import tarfile

import pytest

from kontextual import ExtractionError
from kontextual.extraction.media import sniff
from kontextual.model.limits import Limits
from kontextual_plugins.extractors.archive import Tar, Zip
from tests.formats.support import extract, zipped

MEMBERS = {"notes/a.txt": b"apples", "b.txt": b"pears"}


def tarred(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(data, str):
                member.type, member.linkname, data = tarfile.SYMTYPE, data, b""
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def unpack(data, **settings):
    return extract(Zip() if data.startswith(b"PK") else Tar(), data, sniff(data), **settings)


def members(result):
    return {member.name: member.data for member in result.attachments}


PACKERS = [
    zipped,
    tarred,
    *(lambda m, module=module: module.compress(tarred(m)) for module in (gzip, bz2, lzma)),
]


@pytest.mark.parametrize("pack", PACKERS)
def test_members_are_listed_and_handed_over(pack):
    result = unpack(pack(MEMBERS))
    assert members(result) == MEMBERS
    assert result.document.tables[0].rows == [["notes/a.txt", "6"], ["b.txt", "5"]]
    assert (result.document.confidence, result.document.unsupported) == (1, ())


@pytest.mark.parametrize("pack", PACKERS)
@pytest.mark.parametrize("limits", [Limits(max_members=1), Limits(max_expanded_size=10)])
def test_limits_refuse(pack, limits):
    with pytest.raises(ExtractionError) as caught:
        unpack(pack(MEMBERS), limits=limits)
    assert caught.value.diagnostic.code == "source.too_large"


def locked(data):
    at = data.index(b"PK\1\2") + 8
    return data[:at] + b"\1" + data[at + 1 :]


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (zipped(MEMBERS).replace(b"apples", b"quince"), "extraction.corrupt"),
        (locked(zipped(MEMBERS)), "extraction.encrypted"),
        (tarred({"a": "b.txt", "b.txt": b"pears"}), "extraction.not_read"),
        (zipped({"__MACOSX/._b.txt": b"\0", "b.txt": b"pears"}), "extraction.not_read"),
        (tarred({"b.txt": b"pears", "c": b"x" * 9000})[:4000], "extraction.corrupt"),
        (tarred({"b.txt": b"pears", "c.txt": b""}).replace(b"c.txt", b"?"), "extraction.corrupt"),
    ],
    ids=["damaged", "encrypted", "link", "litter", "cut", "header"],
)
def test_a_bad_member_costs_only_itself(data, code):
    result = unpack(data)
    assert members(result) == {"b.txt": b"pears"}
    assert {entry.code for entry in result.document.unsupported} == {code}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (locked(zipped({"a": b"a"})), "password"),
        (zipped(MEMBERS)[:50], "cut short"),
        (gzip.compress(b"apples" * 99)[:-9], "cut short"),
    ],
    ids=["encrypted", "zip", "gzip"],
)
def test_an_archive_that_yields_nothing_fails(data, cause):
    with pytest.raises(ExtractionError, match=cause):
        unpack(data)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Äpfel.txt", "cp437"), ("Äpfel.txt", "utf-8"), ("りんごの収穫.txt", "cp932")],
)
def test_names_in_the_archivers_own_encoding(name, encoding):
    raw = name.encode(encoding)
    data = zipped({"x" * len(raw): b"a"}).replace(b"x" * len(raw), raw)
    assert list(members(unpack(data))) == [name]


def test_a_single_compressed_file_is_one_member():
    buffer = io.BytesIO()
    with gzip.GzipFile("log.csv", "w", fileobj=buffer) as file:
        file.write(b"a,b")
    assert members(unpack(buffer.getvalue())) == {"log.csv": b"a,b"}
    assert members(unpack(lzma.compress(b"a,b"))) == {"content": b"a,b"}


def test_a_zip_cut_short_is_not_taken_for_the_zip_inside_it():
    whole = zipped({"inner.zip": zipped({"a.txt": "Cox"}), "b.txt": "Gala" * 50})
    with pytest.raises(ExtractionError, match="cut short"):
        extract(Zip(), whole[: whole.index(b"Gala")])


def test_a_zip_behind_an_installer_is_read():
    result = extract(Zip(), b"MZ" + bytes(100) + zipped({"a.txt": "Cox"}))
    assert [member.data for member in result.attachments] == [b"Cox"]
