"""Frames and shapes: text boxes, pictures, charts, formulas, form controls and other objects."""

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
from kontextual_plugins.reading.content import (
    RECORDING,
    Item,
    Link,
    Paragraph,
    Table,
    alt_text,
    plain_text,
    unread_object,
)
from kontextual_plugins.reading.fields import check_box
from kontextual_plugins.reading.mathml import mathml_text
from kontextual_plugins.reading.ooxml.names import Element

_IMAGE, _OBJECT = DRAW + "image", DRAW + "object"
_OTHER_OBJECTS = (DRAW + "applet", DRAW + "floating-frame")


class Drawings:
    """`read` gives the content of any elements."""

    def __init__(self, file: File, read: Callable[[Element | list[Element]], list[Item]]) -> None:
        self._file, self._read = file, read

    def items(self, shape: Element) -> list[Item]:
        if shape.tag == DRAW + "control":
            return self._control(shape)
        if shape.tag == DRAW + "a":
            return [*self._read(shape), Paragraph("image", links=[Link(shape.get(HREF, ""))])]
        described = alt_text(shape.findtext(SVG + "desc") or shape.findtext(SVG + "title"))
        if shape.tag != DRAW + "frame":
            return [*self._read(shape), *described]
        # A frame may offer its content in several forms, the best first.
        for form in shape:
            if form.tag in (DRAW + "text-box", TABLE + "table"):
                return [*self._read([form]), *described]
            if form.tag == _IMAGE:
                return [*described, *self._file.picture(form), *self._read(form)]
            if form.tag in (_OBJECT, DRAW + "object-ole"):
                return self._formula_or_chart(form) or [*described, *self._file.embedded(form)]
            if form.tag in _OTHER_OBJECTS:
                return [*described, unread_object()]
            if form.tag == DRAW + "plugin":
                return [*described, RECORDING]
        return []

    def _formula_or_chart(self, reference: Element) -> list[Item]:
        root = self._file.object_content(reference)
        if root is None:
            return []
        if root.tag == MATH + "math":
            return [Paragraph("equation", mathml_text(root))]
        items: list[Item] = []
        for chart in root.iterfind(f"{OFFICE}body/{OFFICE}chart/{CHART}chart"):
            for title in chart.iter(CHART + "title", CHART + "subtitle"):
                items.append(Paragraph("caption", plain_text(self._read(title))))
            for table in self._read(chart.findall(TABLE + "table")):
                if isinstance(table, Table):
                    items.append(Table(table.rows, 1))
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
            parts.insert(0, check_box(state in ("checked", "true")))
        elif control.tag != FORM + "password":
            chosen = (
                option for option in control if option.get(FORM + "current-selected") == "true"
            )
            parts += [control.get(FORM + "current-value"), *(o.get(FORM + "label") for o in chosen)]
        return [Paragraph("paragraph", " ".join(filter(None, parts)))]
