import bz2
import gzip
import io
import lzma
import struct
import tarfile
import zipfile
import zlib

import pytest

from kontextual import ExtractionError, Source
from kontextual.extraction.media import sniff
from kontextual.model.limits import Limits
from kontextual_plugins.extractors.archive import Tar, Zip
from kontextual_plugins.extractors.archive.tars import TarMembers
from kontextual_plugins.extractors.archive.zips import ZipMembers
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
        (zipped(MEMBERS)[:43], "cut short"),
        (gzip.compress(b"apples" * 99)[:10], "cut short"),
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
    assert list(members(extract(Zip(), whole[: whole.index(b"Gala")]))) == ["inner.zip"]


class Pipe(io.BytesIO):
    """A zip that is written to this has each member's sizes after its content."""

    def seek(self, *_):
        raise OSError


@pytest.mark.parametrize("zip64", [False, True])
@pytest.mark.parametrize("stream", [io.BytesIO, Pipe])
def test_a_zip_cut_short_gives_the_members_before_the_cut(stream, zip64):
    buffer, whole = stream(), MEMBERS | {"mark": b"PK\7\x08" + bytes(30)}
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in (whole | {"c.txt": b"quinces"}).items():
            with archive.open(name, "w", force_zip64=zip64) as member:
                member.write(data)
    result = unpack(buffer.getvalue().partition(b"nces")[0])
    assert (members(result), result.warnings) == (whole, ["extraction.corrupt"])
    assert result.document.confidence < 1


def test_a_compressed_file_cut_short_gives_its_beginning():
    log = b"".join(b"line %d\n" % number for number in range(9999))
    result = unpack(gzip.compress(log)[:9000])
    assert log.startswith(members(result)["content"]) and len(members(result)["content"]) > 9000
    assert result.warnings == ["extraction.corrupt"]


@pytest.mark.parametrize(("known_as", "name"), [(b"Lodz.txt", "Łódź.txt"), (b"old", "Lodz.txt")])
def test_the_unicode_path_holds_unless_the_member_was_renamed(known_as, name):
    member, field = zipfile.ZipInfo("Lodz.txt"), "Łódź.txt".encode()
    member.extra = struct.pack("<2HBI", 0x7075, 5 + len(field), 1, zlib.crc32(known_as)) + field
    assert list(members(unpack(zipped({member: b"a"})))) == [name]


class Counted(io.BytesIO):
    taken = 0

    def read(self, size=-1):
        self.taken += len(data := super().read(size))
        return data


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_members_are_listed_and_read_without_the_others_bytes(pack):
    stream, source = Counted(pack({"big": bytes(10**6), **MEMBERS})), Source(b"", "")
    archive = (
        ZipMembers(zipfile.ZipFile(stream), source)
        if pack is zipped
        else TarMembers(stream, source)
    )
    entries = list(archive.entries())
    assert [entry.name for entry in entries] == ["big", *MEMBERS]
    assert archive.read(entries[-1].header) == b"pears"
    assert stream.taken < 20_000


def test_a_zip_behind_an_installer_is_read():
    result = extract(Zip(), b"MZ" + bytes(100) + zipped({"a.txt": "Cox"}))
    assert [member.data for member in result.attachments] == [b"Cox"]
