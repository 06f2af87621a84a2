"""Decrypt an OpenDocument file, whose manifest says how each part was encrypted."""

import hashlib
import io
import zipfile
import zlib
from base64 import b64decode

from cryptography.exceptions import InvalidTag, UnsupportedAlgorithm
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from lxml import etree

from kontextual import ExtractionError, Source
from kontextual_plugins.extractors.locked.refusals import no_password, unknown_scheme
from kontextual_plugins.reading.package import Element, open_package, parse_xml
from kontextual_plugins.reading.zips import read_part

# Keys are made slow on purpose, by rounds of hashing. Programs use about 100,000.
MOST_ROUNDS = 10_000_000

_MANIFEST = "META-INF/manifest.xml"
_WHOLE = "encrypted-package"  # Since LibreOffice 24.8 one part holds the whole plain file.


def decrypt(source: Source) -> bytes:
    package = open_package(source)
    manifest = parse_xml(read_part(package, package.getinfo(_MANIFEST)))
    try:
        parts = [_Part(entry, package) for entry in manifest if entry.find("{*}*") is not None]
        source.limits.check_container(len(parts), sum(part.size for part in parts))
        probe = max(parts, key=lambda part: part.name == "content.xml")
        password = next((p for p in source.passwords() if probe.open(p) is not None), None)
        if password is None:
            raise no_password(len(source.passwords()))
        plain = {part.name: part.open(password) for part in parts}
    except (KeyError, ValueError, UnsupportedAlgorithm):  # As for a file encrypted with OpenPGP.
        raise unknown_scheme() from None
    if whole := plain.get(_WHOLE):
        return whole
    etree.strip_elements(manifest, "{*}encryption-data")
    plain[_MANIFEST] = etree.tostring(manifest)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as opened:
        for member in package.infolist():
            name = member.filename
            data = plain[name] if name in plain else read_part(package, member)
            if data is not None:  # A damaged part is left out, for the reader to miss.
                opened.writestr(zipfile.ZipInfo(name), data)
    return buffer.getvalue()


class _Part:
    def __init__(self, entry: Element, package: zipfile.ZipFile) -> None:
        # No two of the entry's elements have an attribute of the same name, but for `key-size`.
        self._facts = {
            etree.QName(name).localname: str(value)
            for element in entry.iter()
            for name, value in element.attrib.items()
            if not (element.tag.endswith("start-key-generation") and "key-size" in str(name))
        }
        self.name, self.size = self._facts["full-path"], max(0, int(self._facts["size"]))
        self._data = read_part(package, package.getinfo(self.name))

    def open(self, password: str) -> bytes | None:
        """None for a wrong password, which gives bytes that do not unpack to the part's size."""
        try:
            packed = self._decrypt(self._key(password))
            plain = (unpacker := zlib.decompressobj(-15)).decompress(packed, self.size + 1)
        except (InvalidTag, zlib.error):
            return None
        return plain if unpacker.eof and len(plain) == self.size else None

    def _key(self, password: str) -> bytes:
        facts = self._facts
        digest = "sha256" if facts.get("start-key-generation-name", "").endswith("256") else "sha1"
        start = hashlib.new(digest, password.encode()).digest()
        salt, size = b64decode(facts["salt"]), min(int(facts.get("key-size", 16)), 64)
        if "argon2-memory" not in facts:
            _check_rounds(rounds := int(facts["iteration-count"]))
            return hashlib.pbkdf2_hmac("sha1", start, salt, rounds, size)
        from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

        passes, kib, lanes = (int(facts[f"argon2-{n}"]) for n in ("iterations", "memory", "lanes"))
        _check_rounds(passes * kib)
        maker = Argon2id(salt=salt, length=size, iterations=passes, lanes=lanes, memory_cost=kib)
        return maker.derive(start)

    def _decrypt(self, key: bytes) -> bytes:
        name, vector = (
            self._facts["algorithm-name"],
            b64decode(self._facts["initialisation-vector"]),
        )
        if name.endswith("-gcm"):
            return AESGCM(key).decrypt(vector, self._data.removeprefix(vector), None)
        if name.endswith("-cbc"):  # The padding stays, as unpacking ends before it.
            return Cipher(algorithms.AES(key), modes.CBC(vector)).decryptor().update(self._data)
        if "blowfish" not in name.lower():
            raise ValueError(name)
        from cryptography.hazmat.decrepit.ciphers.algorithms import Blowfish
        from cryptography.hazmat.decrepit.ciphers.modes import CFB

        return Cipher(Blowfish(key), CFB(vector)).decryptor().update(self._data)


def _check_rounds(rounds: int) -> None:
    if rounds > MOST_ROUNDS:
        message = f"Its key takes more than {MOST_ROUNDS:,} rounds of hashing."
        raise ExtractionError("source.too_large", message, "Save a copy without protection.")
