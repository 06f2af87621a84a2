"""Frames and shapes: text boxes, pictures, charts, formulas, form controls and other objects."""

import posixpath
from collections.abc import Callable
from functools import cached_property

from kontextual_plugins.extractors.opendocument.file import File
from kontextual_plugins.extractors.opendocument.names import (
    CHART,
    DRAW,
    FORM,
    HREF,
    ID,
    MATH,
    OFFICE,
    SVG,
    TABLE,
)
from kontextual_plugins.reading import content
from kontextual_plugins.reading.content import Item, Paragraph, Role, Table, Unread
from kontextual_plugins.reading.ooxml.names import Element
from kontextual_plugins.reading.passages import Link

_IMAGE, _OBJECT = DRAW + "image", DRAW + "object"
_OTHER_OBJECTS = (DRAW + "object-ole", DRAW + "applet", DRAW + "floating-frame")


class Drawings:
    """`read` gives the content of any elements."""

    def __init__(self, file: File, read: Callable[[Element | list[Element]], list[Item]]) -> None:
        self._file, self._read = file, read

    def items(self, shape: Element) -> list[Item]:
        if shape.tag == DRAW + "control":
            return self._control(shape)
        if shape.tag == DRAW + "a":
            return [*self._read(shape), Paragraph("", links=[Link(shape.get(HREF, ""))])]
        description = shape.findtext(SVG + "desc") or shape.findtext(SVG + "title") or ""
        alt_text = [Paragraph(description, Role("image"))] if description else []
        if shape.tag != DRAW + "frame":
            return [*self._read(shape), *alt_text]
        # A frame may offer its content in several forms, the best first.
        for form in shape:
            if form.tag in (DRAW + "text-box", TABLE + "table"):
                return [*self._read([form]), *alt_text]
            if form.tag == _IMAGE:
                target = form.get(HREF, "")
                is_linked = ":" in target or target.startswith("../")
                return content.image(description, target if is_linked else "") + self._read(form)
            if form.tag == _OBJECT:
                return self._object(form) or [*alt_text, content.embedded()]
            if form.tag in _OTHER_OBJECTS:
                return [*alt_text, content.embedded()]
            if form.tag == DRAW + "plugin":
                return [*alt_text, Unread("media", "A film or sound is not read.")]
        return []

    def _object(self, reference: Element) -> list[Item]:
        """A formula or a chart; nothing for any other object."""
        folder = posixpath.normpath(reference.get(HREF, ""))
        root = reference[0] if len(reference) else self._file.take_xml(f"{folder}/content.xml")
        if root is None:
            return []
        if root.tag == MATH + "math":
            source = root.findtext(f".//{MATH}annotation") or " ".join(map(str, root.itertext()))
            return [Paragraph(" ".join(source.split()), Role("equation"))]
        items: list[Item] = []
        for chart in root.iterfind(f"{OFFICE}body/{OFFICE}chart/{CHART}chart"):
            for title in chart.iter(CHART + "title", CHART + "subtitle"):
                items += [Paragraph(content.plain(self._read(title)), Role("caption"))]
            data = self._read(chart.findall(TABLE + "table"))
            items += [Table(table.cells, 1) for table in data if isinstance(table, Table)]
        return items

    @cached_property
    def _controls(self) -> dict[str | None, Element]:
        forms = self._file.body.iter(FORM + "*")
        return {control.get(FORM + "id") or control.get(ID): control for control in forms}

    def _control(self, shape: Element) -> list[Item]:
        control = self._controls.pop(shape.get(DRAW + "control", ""), None)
        if control is None:
            return []
        parts = [control.get(FORM + "label")]
        if control.tag in (FORM + "checkbox", FORM + "radio"):
            state = control.get(FORM + "current-state") or control.get(FORM + "current-selected")
            parts.insert(0, "☒" if state in ("checked", "true") else "☐")
        elif control.tag != FORM + "password":
            chosen = (
                option for option in control if option.get(FORM + "current-selected") == "true"
            )
            parts += [control.get(FORM + "current-value"), *(o.get(FORM + "label") for o in chosen)]
        return [Paragraph(" ".join(filter(None, parts)))]
