"""Get the file out of an embedded object."""

import io
import posixpath
import struct

from kontextual_plugins.reading.package import OLE_SIGNATURE

_OWN_STREAMS = {"WordDocument": ".doc", "Workbook": ".xls", "PowerPoint Document": ".ppt"}
_PROGRAMS = {"Word": ".docx", "Excel": ".xlsx", "PowerPoint": ".pptx"}
_PACKAGER = "\x01Ole10Native"


def embedded_file(part_name: str, data: bytes, program: str) -> tuple[str, bytes] | None:
    """A name and the bytes, or None where only the object's own program could read it."""
    name = posixpath.basename(part_name)
    stem, extension = posixpath.splitext(name)
    if extension.lower() != ".bin" or not data.startswith(OLE_SIGNATURE):
        return name, data

    import olefile  # type: ignore[import-untyped]

    try:
        with olefile.OleFileIO(io.BytesIO(data)) as ole:
            for stream, extension in _OWN_STREAMS.items():
                if ole.exists(stream):
                    return stem + extension, data
            for stream in ("Package", "package_stream", "CONTENTS"):
                content = ole.openstream(stream).read() if ole.exists(stream) else b""
                if content.startswith(b"%PDF"):
                    return f"{stem}.pdf", content
                if content.startswith(b"PK"):
                    return stem + _PROGRAMS.get(program.partition(".")[0], ""), content
            if program.lower().startswith("package") and ole.exists(_PACKAGER):
                return _unpack(ole.openstream(_PACKAGER).read(), stem)
    except (OSError, ValueError, struct.error):
        pass  # A damaged object costs only itself: the caller lists it as not read.
    return None


def _unpack(stream: bytes, stem: str) -> tuple[str, bytes] | None:
    """A file that was dragged in: its label, two paths from the author's computer, its bytes."""
    label, _, rest = stream[6:].split(b"\0", 2)
    start = 8 + struct.unpack_from("<I", rest, 4)[0] + 4
    (size,) = struct.unpack_from("<I", rest, start - 4)
    if start + size > len(rest):
        return None
    name = label.decode("cp1252", "replace").rpartition("\\")[2]
    return name or stem, rest[start : start + size]
