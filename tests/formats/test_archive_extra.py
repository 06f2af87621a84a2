"""7z and RAR, and passwords on any archive."""

import importlib.util
import io
import random
import sys

import pytest

from kontextual import AdapterUnavailableError, ExtractionError, Limits
from kontextual.extraction.media import sniff
from kontextual_plugins.extractors.archive import kontextual_extractors
from tests.formats.support import extract
from tests.support import require

MEMBERS = {"notes/Äpfel.txt": b"apples", "empty": b"", "b.txt": b"pears"}
PASSWORD = "Schlüssel 7"
# `zip -P` of b.txt and c.txt, the first with the password in UTF-8 and the second in code page 850.
CLASSIC_ZIP = bytes.fromhex(
    "504b03040a000900000015279d5d068a18ae110000000500000005000000622e74787498a82f3b4358835e718fb0"
    "8e9c7fbeefc2504b0708068a18ae1100000005000000504b03040a000900000015279d5d82c75058130000000700"
    "000005000000632e747874c3fb76dc9cbd6be6194f99a08aedfa0199856c504b070882c750581300000007000000"
    "504b01021e030a000900000015279d5d068a18ae1100000005000000050000000000000001000000a48100000000"
    "622e747874504b01021e030a000900000015279d5d82c750581300000007000000050000000000000001000000a4"
    "8144000000632e747874504b05060000000002000200660000008a0000000000"
)


@pytest.fixture(autouse=True)
def needs_the_extra():
    require(importlib.util.find_spec("rars"), "The formats extra is not installed.")


def seven_zipped(*blocks, **settings):
    import py7zr

    buffer = io.BytesIO()
    for number, members in enumerate(blocks):
        buffer.seek(0)
        with py7zr.SevenZipFile(buffer, "a" if number else "w", **settings) as archive:
            for name, data in members.items():
                archive.writestr(data, name)
    return buffer.getvalue()


def rarred(members, **settings):
    import rars

    builder = rars.RarBuilder(**settings)
    for name, data in members.items():
        builder.add_bytes(data, name)
    return builder.to_bytes()


def aes_zipped(members, password):
    import pyzipper

    buffer = io.BytesIO()
    with pyzipper.AESZipFile(
        buffer, "w", pyzipper.ZIP_DEFLATED, encryption=pyzipper.WZ_AES
    ) as file:
        file.setpassword(password.encode())
        for name, data in members.items():
            file.writestr(name, data)
    return buffer.getvalue()


def unpack(data, **settings):
    [extractor] = [e for e in kontextual_extractors() if sniff(data) in e.info.media_types]
    result = extract(extractor, data, **settings)
    return {member.name: member.data for member in result.attachments}, result.warnings


def code_of(data, **settings):
    with pytest.raises(ExtractionError) as caught:
        unpack(data, **settings)
    return caught.value.diagnostic.code


PACKERS = {
    "7z": seven_zipped,
    "rar5": rarred,
    "rar5-solid": lambda members, **more: rarred(members, solid=True, **more),
    "rar3": lambda members, **more: rarred(members, format="rar30", **more),
}
LOCKERS = PACKERS | {
    "7z-names": lambda members, **more: seven_zipped(members, header_encryption=True, **more),
    "rar5-names": lambda members, **more: rarred(members, encrypt_headers=True, **more),
    "rar3-names": lambda members, **more: PACKERS["rar3"](members, encrypt_headers=True, **more),
    "zip": aes_zipped,
}


@pytest.mark.parametrize("kind", PACKERS)
def test_members_are_handed_over_within_the_limits(kind):
    data = PACKERS[kind](MEMBERS)
    assert unpack(data) == (MEMBERS, [])
    assert code_of(data, limits=Limits(max_members=2)) == "source.too_large"
    assert code_of(data, limits=Limits(max_expanded_size=10)) == "source.too_large"


@pytest.mark.parametrize("kind", LOCKERS)
def test_only_the_right_password_opens(kind):
    data = LOCKERS[kind](MEMBERS, password=PASSWORD)
    assert unpack(data, passwords=["wrong", PASSWORD]) == (MEMBERS, [])
    assert code_of(data) == code_of(data, passwords=["wrong"]) == "extraction.encrypted"


def test_the_classic_encryption_of_zip_in_any_spelling_of_the_password():
    wrong = [f"wrong {number}" for number in range(2000)]  # Some pass its check of one byte.
    both = {"b.txt": b"pears", "c.txt": b"quinces"}
    assert unpack(CLASSIC_ZIP, passwords=[*wrong, PASSWORD]) == (both, [])
    assert code_of(CLASSIC_ZIP, passwords=wrong) == "extraction.encrypted"


def noise(seed):
    """Bytes that no method packs, so that they can be found in the archive and spoilt."""
    return random.Random(seed).randbytes(300)


def spoilt(data, member):
    assert member[100:120] in data
    return data.replace(member[100:120], bytes(20))


def test_damage_in_a_7z_costs_the_rest_of_its_block():
    a, b, c, d = map(noise, range(4))
    data = seven_zipped({"a": a, "b": b, "c": c}, {"d": d}, filters=[{"id": 0x33}])
    assert unpack(spoilt(data, b)) == ({"a": a, "d": d}, ["extraction.corrupt"] * 2)
    assert code_of(data[:-20]) == "extraction.corrupt"


@pytest.mark.parametrize("version", ["rar29", "rar50"])
def test_damage_in_a_rar_costs_only_what_it_touches(version):
    a, b, c = map(noise, range(3))
    data = rarred({"a": a, "b": b, "c": c}, store=True, format=version)
    assert unpack(spoilt(data, b)) == ({"a": a, "c": c}, ["extraction.corrupt"])
    assert unpack(data[: data.index(c) + 9]) == ({"a": a, "b": b}, ["extraction.corrupt"])
    assert code_of(data[:30]) == "extraction.corrupt"


def test_a_missing_library_is_an_error_that_names_the_extra(monkeypatch):
    data = rarred(MEMBERS)
    monkeypatch.setitem(sys.modules, "rars", None)
    monkeypatch.delitem(sys.modules, "kontextual_plugins.extractors.archive.rar", raising=False)
    with pytest.raises(AdapterUnavailableError, match="`formats` extra"):
        unpack(data)
