"""Office files under a password, and the way of passwords through the whole program."""

import base64
import hashlib
import io
import os
import struct
import zlib
from pathlib import Path

import pytest
from cryptography.hazmat.decrepit.ciphers.algorithms import ARC4
from cryptography.hazmat.primitives.ciphers import Cipher
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id
from msoffcrypto.format.ooxml import OOXMLFile
from msoffcrypto.method.xor_obfuscation import DocumentXOR

from kontextual import ExtractionError, ExtractorInfo, Limits, Rendition, Source, Workspace
from kontextual.extraction.media import sniff
from kontextual_plugins.extractors.locked import Locked
from kontextual_plugins.reading.compound import read_storage, write_storage
from tests.formats.support import zipped
from tests.formats.test_archive_extra import CLASSIC_ZIP, PASSWORD
from tests.support import SAMPLES, cli, codes, counts, lines

LOCKED = Path(__file__).parent / "locked"
TALK = Path(__file__).parent / "fixtures/legacy/talk.ppt"
SECRET = "The cellar code is 4471."
ODT = "application/vnd.oasis.opendocument.text"


def opened(data, passwords=("wrong", PASSWORD), **settings):
    return Locked().extract(Source(data, sniff(data), passwords=passwords, **settings)).data


def refusal(data, **settings):
    with pytest.raises(ExtractionError) as caught:
        opened(data, **settings)
    return caught.value.diagnostic


def locked_ooxml(sample, password=PASSWORD):
    OOXMLFile(io.BytesIO((SAMPLES / sample).read_bytes())).encrypt(password, out := io.BytesIO())
    return out.getvalue()


def locked_ppt():
    """As [MS-PPT] 2.3.7 has it, with a padded stream for the current user."""
    salt, verifier = b"s" * 16, b"v" * 16
    base = hashlib.sha1(salt + PASSWORD.encode("utf-16-le")).digest()

    def rc4(number, data):
        key = hashlib.sha1(base + struct.pack("<I", number)).digest()[:16]
        return Cipher(ARC4(key), None).encryptor().update(data)

    def record(kind, data):
        return struct.pack("<2HI", 0, kind, len(data)) + data

    streams = read_storage(TALK.read_bytes())
    user, records = streams["current user"], bytearray(streams["powerpoint document"])
    edit = records[struct.unpack_from("<I", user, 16)[0] + 8 :][:28]
    [directory] = struct.unpack_from("<I", edit, 12)
    count = struct.unpack_from("<I", records, directory + 8)[0] >> 20
    starts = struct.unpack_from(f"<{count}I", records, directory + 12)
    for number, start in enumerate(starts, 1):
        end = start + 8 + struct.unpack_from("<I", records, start + 4)[0]
        records[start:end] = rc4(number, records[start:end])
    header = struct.pack("<8I", 4, 0, 0x6801, 0x8004, 128, 1, 0, 0) + b"\0\0"
    checks = rc4(0, verifier + hashlib.sha1(verifier).digest())
    session = struct.pack("<2H2I", 4, 2, 4, len(header)) + header + struct.pack("<I", 16) + salt
    session += checks[:16] + struct.pack("<I", 20) + checks[16:]
    listed = struct.pack(f"<{count + 2}I", (count + 1 << 20) + 1, *starts, len(records))
    records += b"\x0f" + record(0x2F14, session)[1:]
    struct.pack_into("<I", edit, 12, len(records))
    records += record(6002, listed)
    user = user[:12] + struct.pack("<2I", 0xF3D1C4DF, len(records)) + user[20:]
    records += record(4085, edit + struct.pack("<I", count + 1))
    changed = {"current user": user.ljust(4096, b"\0"), "powerpoint document": bytes(records)}
    return write_storage(streams | changed)


def locked_whole(plain, size=None, memory=64):
    """An OpenDocument file as LibreOffice encrypts it since 24.8."""
    salt, vector = b"s" * 16, b"v" * 12
    maker = Argon2id(salt=salt, length=32, iterations=1, lanes=4, memory_cost=64)
    key = maker.derive(hashlib.sha256(PASSWORD.encode()).digest())
    manifest = f"""<m:manifest xmlns:m="m" xmlns:x="x">
        <m:file-entry m:full-path="encrypted-package" m:size="{size or len(plain)}">
        <m:encryption-data>
        <m:algorithm m:algorithm-name="http://www.w3.org/2009/xmlenc11#aes256-gcm"
            m:initialisation-vector="{base64.b64encode(vector).decode()}"/>
        <m:start-key-generation m:start-key-generation-name="#sha256" m:key-size="32"/>
        <m:key-derivation x:argon2-iterations="1" x:argon2-memory="{memory}" x:argon2-lanes="4"
            m:salt="{base64.b64encode(salt).decode()}" m:key-size="32"/>
        </m:encryption-data></m:file-entry></m:manifest>"""
    package = vector + AESGCM(key).encrypt(vector, zlib.compress(plain, wbits=-15), None)
    return zipped(
        {"mimetype": ODT, "encrypted-package": package, "META-INF/manifest.xml": manifest}
    )


@pytest.mark.slow
def test_a_new_list_opens_what_stayed_locked_and_no_password_is_kept(share, tmp_path):
    names = ["cellar.doc", "cellar.xls", "cellar.odt", "blowfish.ods", "read-only.xls"]
    for name in names:
        share.write(name, (LOCKED / name).read_bytes())
    share.write("procedure.docx", locked_ooxml("handbook/press-house-procedure.docx"))
    share.write("budget", locked_ooxml("finance/budget-2026.xlsx", "VelvetSweatshop"))
    share.write("fruit.zip", CLASSIC_ZIP)
    share.write("box.zip", zipped({"in.doc": (LOCKED / "cellar.doc").read_bytes()}))
    listing, printed = tmp_path / "passwords.txt", []

    def ingest(*passwords):
        listing.write_text("".join(f"{line}\r\n" for line in passwords), "utf-8-sig")
        os.utime(listing, (0, len(printed)))
        return again()

    def again():
        done = cli("ingest", share, "--password-file", listing, "--json", status=None)
        printed.append(done.stdout + done.stderr)
        with Workspace(".kontextual") as workspace:
            return counts(next(iter(workspace.jobs())))

    assert ingest("Kennwort 1") == {"succeeded": 3, "failed": 6, "new_problems": 6}
    assert ingest("Kennwort 1", PASSWORD) == {"succeeded": 7, "skipped": 2}
    assert ingest("Kennwort 2") == {"skipped": 9}

    export = {share.name(line["uri"]): line["document"] for line in lines("export")}
    assert all(SECRET in export[name]["text"] for name in [*names, "box.zip!/in.doc"])
    assert export["procedure.docx"]["media_type"].endswith("wordprocessingml.document")
    assert export["budget"]["extractor"]["metadata"]["read_by"] == "xlsx"
    kept = [path.read_bytes() for path in Path(".kontextual").rglob("*") if path.is_file()]
    for password in "Kennwort", PASSWORD, PASSWORD[5:]:
        assert not any(password.encode() in data for data in kept)
        assert password not in "".join(printed) + str(export)


def test_a_locked_presentation_reads_as_the_plain_one(share, workspace):
    share.write("locked.ppt", locked_ppt())
    share.write("plain.ppt", TALK.read_bytes())
    Path("passwords").write_text(PASSWORD, "utf-8")
    workspace.ingest(share, password_file="passwords")
    texts = share.texts(workspace)
    assert texts["locked.ppt"] == texts["plain.ppt"] != ""


def test_excel_95_under_its_default_password():
    key, label = DocumentXOR.create_xor_array_method1("VelvetSweatshop"), b"Cox's Orange Pippin"
    head = struct.pack("<2H8x4H", 0x0809, 8, 0x2F, 4, 0xB359, 0x9A0A)
    end = len(head) + 4 + len(label)
    masked = bytes((b << 5 | b >> 3) & 255 ^ key[(end + i) % 16] for i, b in enumerate(label))
    book = head + struct.pack("<2H", 0x0204, len(label)) + masked
    plain = opened(write_storage({"Book": book}), passwords=())
    assert read_storage(plain)["book"].endswith(label)
    assert sniff(plain) == "application/vnd.ms-excel"


def test_the_newer_encryption_of_opendocument():
    assert opened(locked_whole(b"the plain package")) == b"the plain package"
    assert "none of those" in refusal(locked_whole(b"a"), passwords=["wrong"]).message


def test_a_bomb_behind_a_password_is_refused():
    small = Limits(max_expanded_size=10_000)
    assert refusal(locked_whole(bytes(20_000)), limits=small).code == "source.too_large"
    assert refusal(locked_whole(bytes(20_000), size=9), limits=small).code == "extraction.encrypted"
    assert refusal(locked_whole(b"a", memory=2**31)).code == "source.too_large"


def test_a_scheme_that_no_password_opens_does_not_ask_for_one():
    found = refusal(write_storage({"EncryptedPackage": b"rights management"}))
    assert (found.code, "--password-file" in found.hint) == ("extraction.encrypted", False)


class Wrapped:
    info = ExtractorInfo(name="wrapped", version="1", media_types=(), extensions=(".rev",))

    def extract(self, source):
        return Rendition(source.read()[::-1], metadata={"turned": True})


def test_a_rendition_is_read_again_when_its_reader_is_set_otherwise(share):
    share.write("a.rev", "Äpfel und Birnen".encode()[::-1])
    share.write("b.rev", bytes([0, 1, 2, 3] * 99))
    with Workspace(".kontextual", plugins=[Wrapped()], workers=1) as workspace:
        assert codes(workspace, workspace.ingest(share))["b.rev"] == (
            "failed",
            "extraction.corrupt",
        )
        document = workspace.asset(share / "a.rev").document
        assert (document.text, document.extractor.name) == ("Äpfel und Birnen", "wrapped")
        assert document.extractor.metadata == {"read_by": "text", "turned": True}
    Path("kontextual.toml").write_text('[options.text]\nencoding = "latin-1"')
    with Workspace(".kontextual", config="kontextual.toml", plugins=[Wrapped()]) as workspace:
        workspace.ingest(share)
        assert workspace.asset(share / "a.rev").document.text.startswith("Ã")
