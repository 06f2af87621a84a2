"""`check_connector` finds what is wrong with `open` and `changes`."""

import io

import pytest
from msgspec.structs import replace

from kontextual import ConnectorInfo, Cursor, Delta, Item
from kontextual.testing import check_connector


class Notes:
    """A sound connector, but for what `spoil` does to each delta and `wrap` to each stream."""

    info = ConnectorInfo(name="notes", version="1", schemes=("notes",))

    def __init__(self, spoil=lambda delta: delta, wrap=io.BytesIO):
        self.files = {"notes://all/a": b"Apples", "notes://all/b": b"Pears"}
        self.journal, self.spoil, self.wrap = list(self.files), spoil, wrap

    def edit(self):
        self.journal += self.files
        self.files = {"notes://all/a": b"Plums"}

    def list(self, scan):
        return [Item(uri, data.decode(), len(data)) for uri, data in self.files.items()]

    def read(self, item, limit):
        if item.uri not in self.files:
            raise FileNotFoundError
        return self.files[item.uri], item

    def open(self, item):
        return self.wrap(self.read(item, item.size)[0])

    def changes(self, scan, cursor):
        touched = set(self.journal[int(cursor.token) if cursor else 0 :])
        items = [item for item in self.list(scan) if item.uri in touched]
        cursor, removed = Cursor(str(len(self.journal)), "notes"), [*touched - self.files.keys()]
        return self.spoil(Delta(cursor=cursor, items=items, removed=removed))


class Forward(io.BytesIO):
    def seek(self, *_):
        return self.tell()


def test_a_sound_connector_passes():
    check_connector(notes := Notes(), "notes://all", notes.edit)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda delta: delta.items, "must return a Delta"),
        (lambda delta: replace(delta, items=delta.items[1:]), "does not give notes://all/a"),
        (lambda delta: replace(delta, removed=[]), "notes://all/b is gone"),
        (lambda delta: replace(delta, removed=["notes://other"]), "outside the root"),
        (lambda delta: replace(delta, more=True), "still has `more`"),
        (lambda delta: replace(delta, cursor=Cursor("0", "notes")), "nothing has changed"),
        (lambda delta: replace(delta, cursor=Cursor(None, "notes")), "does not give"),
        (lambda delta: replace(delta, cursor=Cursor("2", delta.cursor.token)), "another format"),
        (lambda delta: replace(delta, cursor=Cursor("0" * 16_001, "notes")), "16,000 bytes"),
    ],
)
def test_wrong_changes_are_found(spoil, words):
    with pytest.raises(AssertionError, match=words):
        check_connector(notes := Notes(spoil), "notes://all", notes.edit)


def test_changes_that_asking_uses_up_are_found():
    notes = Notes(lambda delta: notes.journal.clear() or delta)
    with pytest.raises(AssertionError, match="same cursor again"):
        check_connector(notes, "notes://all")


@pytest.mark.parametrize("wrap", [Forward, lambda data: io.BytesIO(data.upper())])
def test_a_wrong_stream_is_found(wrap):
    with pytest.raises(AssertionError, match=r"open\(\)"):
        check_connector(Notes(wrap=wrap), "notes://all")
