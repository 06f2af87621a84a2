"""Walk an RTF file's groups, and send each one's text where it belongs."""

from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from kontextual import BlockKind, DocumentBuilder, ExtractionError, NormalizedDocument
from kontextual_plugins.reading import content
from kontextual_plugins.reading.code_pages import UTF_8, Undeclared
from kontextual_plugins.reading.content import Item, Note, Paragraph
from kontextual_plugins.reading.fields import check_box
from kontextual_plugins.reading.marks import LOWERED, PLAIN, RAISED, Marks
from kontextual_plugins.reading.numerals import numeral
from kontextual_plugins.reading.roles import BODY, Role
from kontextual_plugins.reading.rtf import definitions, objects, syntax
from kontextual_plugins.reading.rtf.definitions import Definitions, Font, Text
from kontextual_plugins.reading.rtf.syntax import Group, Word
from kontextual_plugins.reading.story import CellShape, Story
from kontextual_plugins.reading.writer import Writer

_PARAGRAPH_WORDS = {"s", "outlinelevel", "ls", "ilvl", "intbl", "itap"}
_MARK_WORDS = {"v", "super", "sub", "nosupersub", "up", "dn", "strike", "striked"}
_ENDS = {"par", "sect", "page", "cell", "nestcell"}
_WORDS = {
    *_MARK_WORDS,
    *definitions.WORDS,
    *_PARAGRAPH_WORDS,
    *("u", "uc", "plain", "deleted", "pard", "par", "sect", "page", "cell", "row", "nestcell"),
    *("nestrow", "trowd", "trhdr", "cellx", "clmrg", "clvmrg", "ftnalt", "fftype", "ffres"),
    *("ffdefres", "dibitmap", "chftn", "mvf"),
}
# Tables that hold no content, binary data, and second copies that are meant for old readers.
_SKIPPED = {
    *("colortbl", "listtable", "listoverridetable", "latentstyles", "rsidtbl", "revtbl", "pn"),
    *("xmlnstbl", "themedata", "colorschememapping", "datastore", "objdata", "datafield", "xe"),
    *("tc", "nonshppict", "shprslt", "nonesttables", "mmathPr", "htmltag", "pnseclvl", "panose"),
    *("ftnsep", "ftnsepc", "ftncn", "aftnsep", "aftnsepc", "aftncn", "template", "generator"),
    *("pntxta", "pntxtb", "bkmkstart", "bkmkend", "filetbl", "private"),
}
_DECLARATIONS = {"fonttbl", "stylesheet", "info", "sp"}
# Groups that a reader may pass over, and this one reads like any other.
_UNDERSTOOD = {"fldinst", "shppict", "shpinst", "do", "ud", "cs", "nesttableprops"}
_USUAL_OFFSET = 6  # half points
_CHECK_BOX, _DROP_DOWN, _DEFAULT_CHOICE = 1, 2, 25


def read_rtf(document: DocumentBuilder) -> NormalizedDocument:
    writer = Writer(document)
    document.fields, losses = _write(writer, document.source.read())
    return writer.finish(losses)


def add_rtf(document: DocumentBuilder, data: bytes) -> None:
    """Add RTF that is part of another file. Damage is raised once the rest has been added."""
    _, losses = _write(Writer(document), data)
    if losses:
        raise ExtractionError(content.DAMAGE, losses[0])


def _write(writer: Writer, data: bytes) -> tuple[dict[str, Any], list[str]]:
    """Gives the properties, and what tells of damage."""
    tree = syntax.parse(data, _WORDS, _SKIPPED)
    undeclared = Undeclared()

    def read() -> tuple[list[Item], dict[str, Any], int]:
        declared = Definitions(tree, undeclared)
        return _Reader(declared, data).items(tree.root), declared.fields(), declared.page

    items, fields, page = read()
    if undeclared.settle(writer.document.source):
        items, fields, page = read()
    writer.write(items)
    if tree.holds_utf8 and page != UTF_8:
        message = "The RTF holds UTF-8 that it does not declare; that text was read as UTF-8."
        writer.document.warn("extraction.encoding_guessed", message)
    return fields, tree.losses


class _Target(Struct):
    """A story, and what is known of its coming paragraph and table row."""

    story: Story
    marker: str | None = None
    cells: list[CellShape] = []
    joins: Literal["left", "above"] | None = None
    is_header_row: bool = False


class _State(Struct):
    """What a group inherits, and may change for itself. `paragraph` is replaced, never changed."""

    target: _Target
    font: Font
    stand_ins: int = 1
    is_deleted: bool = False
    marks: Marks = PLAIN
    paragraph: dict[str, int] = {}


class _Reader:
    def __init__(self, declared: Definitions, data: bytes) -> None:
        self._declared, self._data = declared, data
        self._objects = 0
        self._margins: dict[str, list[Item]] = {"header": [], "footer": []}
        self._note_counts = {"decimal": 0, "roman": 0}
        self._is_note_numbered = False
        self._commenter = ""
        self._handlers: dict[str | None, Callable[[Group, _State], None]] = {
            **{f"{kind}{pages}": self._margin for kind in self._margins for pages in ("", *"lrf")},
            **dict.fromkeys(("listtext", "pntext"), self._marker),
            **dict.fromkeys(("shptxt", "dptxbxtext"), self._text_box),
            "annotation": self._comment,
            "atnauthor": self._author,
            "field": self._field,
            "fldrslt": self._result,
            "footnote": self._note,
            "formfield": self._form,
            "mmath": self._equation,
            "object": self._object,
            "pict": self._picture,
            "shp": self._shape,
            "upr": self._alternatives,
        }

    def items(self, root: Group) -> list[Item]:
        body = self._story(root, _State(_Target(Story()), self._declared.default_font))
        return [*self._margins["header"], *body, *self._margins["footer"]]

    def _story(self, group: Group, outer: _State) -> list[Item]:
        state = _State(_Target(Story()), outer.font, outer.stand_ins)
        self._walk(group, state)
        return state.target.story.finish(self._role(state))

    def _walk(self, group: Group, state: _State) -> None:
        story, text = state.target.story, Text()
        for item in group.items:
            if isinstance(item, Group):
                text.end_stand_in()
                self._enter(item, replace(state))
            elif isinstance(item, Word) and item.name != "u":
                if item.name in _ENDS:
                    text.end_stand_in()
                self._apply(item, state)
            elif state.is_deleted:
                continue
            elif isinstance(item, Word):
                story.add(text.unicode(item.number, state.font, state.stand_ins), state.marks)
            else:
                story.add(text.plain(item, state.font), state.marks)

    def _enter(self, group: Group, state: _State) -> None:
        if handler := self._handlers.get(group.name):
            if not state.is_deleted:
                handler(group, state)
        elif group.name in _UNDERSTOOD or not (group.is_optional or group.name in _DECLARATIONS):
            self._walk(group, state)

    def _apply(self, word: Word, state: _State) -> None:
        name, number = word.name, word.number
        if name == "f":
            state.font = self._declared.font(number)
        elif name == "plain":
            state.font = self._declared.default_font
            state.is_deleted, state.marks = False, PLAIN
        elif name in _MARK_WORDS:
            state.marks = _marked(state.marks, name, number)
        elif name == "pard":
            state.paragraph = {}
        elif name in _PARAGRAPH_WORDS:
            state.paragraph = state.paragraph | {name: 1 if number is None else number}
        elif name == "uc":
            state.stand_ins = max(number or 0, 0)
        elif name in ("deleted", "mvf"):  # The second marks where moved text stood before.
            state.is_deleted = number != 0
        elif name == "chftn":
            self._is_note_numbered = not state.is_deleted
        elif name in ("par", "sect", "page"):
            story = state.target.story
            if not state.is_deleted and (name == "par" or story.is_hidden or not story.is_blank):
                story.end_paragraph(self._role(state), _depth(state))
        else:
            self._apply_to_table(name, number, state)

    def _apply_to_table(self, name: str, number: int | None, state: _State) -> None:
        target = state.target
        match name:
            case "cell":
                target.story.end_cell(self._role(state), 1)
            case "nestcell":
                target.story.end_cell(self._role(state), max(_depth(state), 2))
            case "row":
                target.story.end_row(1, target.cells, target.is_header_row)
            case "nestrow":
                target.story.end_row(max(_depth(state), 2), (), False)
            case "trowd":
                target.cells, target.is_header_row = [], False
            case "trhdr":
                target.is_header_row = True
            case "clmrg" | "clvmrg":
                target.joins = "left" if name == "clmrg" else "above"
            case "cellx":
                target.cells.append(CellShape(number or 0, target.joins))
                target.joins = None

    def _role(self, state: _State) -> Role:
        """The role of the paragraph that ends here. Writers store each list number as shown."""
        words, marker = state.paragraph, state.target.marker
        state.target.marker = None
        if marker is None and words.get("ls"):
            marker = ""
        role = self._declared.styles.get(words.get("s", 0), BODY)
        return role.outlined(words.get("outlinelevel")).numbered(words.get("ilvl", 0), marker)

    def _marker(self, group: Group, state: _State) -> None:
        marker = self._declared.text(group, state.font).strip()
        is_bullet = marker == "o" or not any(map(str.isalnum, marker))
        state.target.marker = "" if is_bullet else marker

    def _margin(self, group: Group, state: _State) -> None:
        kind: BlockKind = "header" if str(group.name).startswith("header") else "footer"
        self._margins[kind].append(Note(kind, self._story(group, state)))

    def _note(self, group: Group, state: _State) -> None:
        style = "roman" if "ftnalt" in group.words() else "decimal"
        items, label = self._story(group, state), ""
        # `\chftn` stands for the number, before the note or in it. Any other mark is plain text.
        if self._is_note_numbered:
            self._note_counts[style] += 1
            label = f"[{numeral(self._note_counts[style], style)}]"
        self._is_note_numbered = False
        note = Note("note", items, label, for_the_end=style == "roman")
        state.target.story.cite(label, [note], state.marks)

    def _author(self, group: Group, state: _State) -> None:
        self._commenter = self._declared.text(group).strip()

    def _comment(self, group: Group, state: _State) -> None:
        state.target.story.attach([content.comment(self._commenter, self._story(group, state))])
        self._commenter = ""

    def _text_box(self, group: Group, state: _State) -> None:
        state.target.story.attach(self._story(group, state))

    def _field(self, group: Group, state: _State) -> None:
        state.target.story.begin_field()
        self._walk(group, state)
        state.target.story.end_field()

    def _result(self, group: Group, state: _State) -> None:
        state.target.story.begin_result()
        self._walk(group, state)

    def _form(self, group: Group, state: _State) -> None:
        words = group.words()
        for part in group.items:
            words |= part.words() if isinstance(part, Group) else {}
        choice = words.get("ffres", _DEFAULT_CHOICE)
        if choice == _DEFAULT_CHOICE:
            choice = words.get("ffdefres", 0)
        choices = dict(enumerate(group.groups("ffl")))
        if (field := state.target.story.field) and words.get("fftype") == _CHECK_BOX:
            field.value = check_box(choice)
        elif field and words.get("fftype") == _DROP_DOWN:
            field.value = self._declared.text(choices.get(choice))

    def _equation(self, group: Group, state: _State) -> None:
        # Imported here, because it needs lxml and few files have equations.
        from kontextual_plugins.reading.rtf.equations import equation

        state.target.story.add_equation(equation(group, self._declared))

    def _object(self, group: Group, state: _State) -> None:
        self._objects += 1
        program, stem = self._declared.named(group, "objclass"), f"object{self._objects}"
        state.target.story.attach([objects.embedded(group, self._data, stem, program)])
        for result in group.groups("result"):
            if not any(result.groups("pict")):  # Otherwise a mere preview of the object.
                self._walk(result, state)

    def _picture(self, group: Group, state: _State) -> None:
        description = self._options(group).get("wzDescription")
        picture = objects.picture(group, self._data)
        state.target.story.attach([*content.alt_text(self._declared.text(description)), picture])

    def _shape(self, group: Group, state: _State) -> None:
        options = self._options(group)
        if "pib" in options:
            description = self._declared.text(options.get("wzDescription"))
            picture = objects.picture(next(options["pib"].groups("pict"), Group()), self._data)
            state.target.story.attach([*content.alt_text(description), picture])
        if word_art := self._declared.text(options.get("gtextUNICODE")):
            state.target.story.attach([Paragraph("paragraph", word_art)])
        self._walk(group, state)

    def _options(self, group: Group) -> dict[str, Group]:
        """The named values of a shape or picture, without those of the shapes inside it."""
        lists = [part for part in group.items if isinstance(part, Group)]
        pairs = [p for part in lists for p in part.items if isinstance(p, Group) and p.name == "sp"]
        return {self._declared.named(p, "sn"): value for p in pairs for value in p.groups("sv")}

    def _alternatives(self, group: Group, state: _State) -> None:
        for unicode in group.groups("ud"):
            self._walk(unicode, state)


def _marked(marks: Marks, name: str, number: int | None) -> Marks:
    if name in ("up", "dn"):
        points = (_USUAL_OFFSET if number is None else number) / 2
        return replace(marks, offset=points if name == "up" else -points)
    if name in ("strike", "striked"):
        return replace(marks, struck=number != 0)
    if name == "v":
        return replace(marks, hidden=number != 0)
    return replace(marks, script={"super": RAISED, "sub": LOWERED}.get(name, 0) * (number != 0))


def _depth(state: _State) -> int:
    return state.paragraph.get("itap") or state.paragraph.get("intbl", 0)
