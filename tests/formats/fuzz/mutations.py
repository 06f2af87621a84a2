"""Ways to damage a file. In a zip or OLE file they mostly hit one part and keep the rest sound."""

import io
import re
import zipfile
from copy import deepcopy

from lxml import etree

from kontextual import ExtractionError
from kontextual_plugins.reading.compound import write_storage
from kontextual_plugins.reading.ole import OLE_SIGNATURE, Container
from kontextual_plugins.reading.package import parse_xml
from tests.formats.support import zipped

NUMBERS = (0, 1, 2, -1, 255, 256, 0x7FFF, 0xD800, 0xFFFF, 0x110000, 2**31 - 1, 2**32 - 1, 10**20)
VALUES = (
    *map(str, NUMBERS),
    *("", " ", "x", "1.5", "-0", "nan", "inf", "1e999", "²", "٣", "9" * 5000, "true", "%", "{}"),
    *("..", "/", "#", "A0", "XFD1048576", "A1:XFD1048576", "B2:A1", "0000-00-00", "[", '"'),
)
MARKUP = (b"{", b"}", b"\\", b"<", b">", b"&", b'"', b"\n", b"\n\n", b"\0", b"=?", b"[", b"- ")


def mutated(data, random):
    if random.random() < 0.85:
        if data.startswith(b"PK\3\4") and zipfile.is_zipfile(io.BytesIO(data)):
            return _in_zip(data, random)
        if data.startswith(OLE_SIGNATURE):
            storage = Container(data).storage()
            _in_folder(storage, random)
            return write_storage(storage)
    return _changed(data, random)


def _in_zip(data, random):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    _in_folder(members, random)
    return zipped(members)


def _in_folder(folder, random):
    """Larger parts hold more to trip over, but a picture or a theme is hardly looked at."""
    names = [name for name in folder if not re.search("theme|Thumb|png$|jpe?g$|[ew]mf$", name)]
    if not names:
        return
    [name] = random.choices(names, [len(folder[name]) ** 0.3 + 1 for name in names])
    if random.random() < 0.05:
        del folder[name]
    elif isinstance(folder[name], dict):
        _in_folder(folder[name], random)
    else:
        folder[name] = _changed(folder[name], random)


def _changed(data, random):
    count = random.choice((1, 2, 5, 20))
    if data.lstrip().startswith(b"<") and random.random() < 0.8:
        try:
            root = parse_xml(data)
        except ExtractionError:
            pass
        else:
            for _ in range(count):
                _change_element(list(root.iter(etree.Element)), random)
            return etree.tostring(root)
    data = bytearray(data)
    changes = (_byte, _field, _field, _field) if 0 in data else (_byte, _number, _markup, _span)
    for _ in range(count):
        if data:
            random.choice(changes)(data, random.randrange(len(data)), random)
    if data and random.random() < 0.2:
        random.choice((_cut, _noise, _span))(data, random.randrange(len(data)), random)
    return bytes(data)


def _change_element(elements, random):
    element, other = random.choice(elements), random.choice(elements)
    parent, names = element.getparent(), element.keys()
    match random.randrange(9):
        case 0 if parent is not None:
            parent.remove(element)
        case 1 if len(elements) < 20_000:
            other.insert(random.randint(0, len(other)), deepcopy(element))
        case 2:
            element.tag = other.tag
        case 3:
            element.clear()
        case 4 if names:
            del element.attrib[random.choice(names)]
        case 5:
            element.attrib.update(other.attrib)
        case 6 | 7 if names:
            element.set(random.choice(names), random.choice(VALUES))
        case _:
            element.text = random.choice(VALUES)


def _byte(data, at, random):
    data[at] = random.randrange(256)


def _field(data, at, random):
    """Binary files are padded with zeros, so the change moves on to where something stands."""
    found = re.compile(b"[^\0]").search(data, at)
    at, size = found.start() if found else at, random.choice((1, 2, 4))
    near = int.from_bytes(data[at : at + size], "little") + random.choice((-4, -1, 1, 4))
    value = random.choice((near, random.choice(NUMBERS)))
    data[at : at + size] = (value % 256**size).to_bytes(size, "little")[: len(data) - at]


def _number(data, at, random):
    if found := re.compile(rb"\d+").search(data, at):
        data[found.start() : found.end()] = random.choice(VALUES).encode()


def _markup(data, at, random):
    data[at:at] = random.choice(MARKUP) * random.choice((1, 1, 1, 2, 3000))


def _span(data, at, random):
    """Drop some bytes, or repeat them here or elsewhere."""
    span = data[at : at + random.choice((1, 8, 60, 400))]
    if random.random() < 0.4:
        del data[at : at + len(span)]
    else:
        to = random.choice((at, random.randrange(len(data))))
        data[to:to] = span * random.choice((1, 1, 200))


def _cut(data, at, _):
    del data[at:]


def _noise(data, at, random):
    size = len(data[at : at + random.choice((16, 512))])
    data[at : at + size] = random.choice((bytes, random.randbytes))(size)
