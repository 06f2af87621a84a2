"""A chart's title and the values that it shows, from the copy that the chart keeps of them."""

import re
from datetime import datetime, timedelta
from decimal import Decimal

from kontextual_plugins.reading.content import Item, Paragraph, Table
from kontextual_plugins.reading.ooxml.names import CX, C, Element, attribute, integer, is_on
from kontextual_plugins.reading.ooxml.text import drawing_text
from kontextual_plugins.reading.symbols import visible
from kontextual_plugins.reading.tables import check_grid

Points = dict[int, str]
Column = tuple[str, Points]
Series = tuple[list[Points], list[Column]]  # levels of categories, and values

_LITERALS = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|General', re.IGNORECASE)
_CURRENCY = re.compile(r"\[\$([^\]-]*)[^\]]*\]|([$€£¥₹])")
_AXES = (C + "catAx", C + "dateAx", C + "valAx", C + "serAx", CX + "axis")


def chart_items(chart: Element) -> list[Item]:
    """Captions for the titles and labels, and a table for each set of categories."""
    title = _title(chart.find("{*}chart"))
    axes = [(axis.tag, _title(axis)) for axis in chart.iter(*_AXES)]
    category = next((text for tag, text in axes if tag in _AXES[:2]), "")
    tables = _tables(_extended(chart) if chart.tag.startswith(CX) else _classic(chart), category)
    labels = [text for _, text in axes if text != category or not tables]
    # A label with a field in it repeats a value, under a stand-in such as `[VALUE]`.
    typed = [label for label in chart.iter(C + "dLbl") if label.find(".//{*}fld") is None]
    labels += [drawing_text(label.find(C + "tx")) for label in typed]
    captions = [Paragraph("caption", text) for text in dict.fromkeys([title, *labels]) if text]
    return [*captions, *(Table(rows, 1, name=title or None) for rows in tables)]


def _title(owner: Element | None) -> str:
    text = None if owner is None else owner.find("{*}title/{*}tx")
    return drawing_text(text) or _cached_text(text)


def _cached_text(element: Element | None) -> str:
    values = () if element is None else element.iter(C + "v", CX + "v")
    return visible(" ".join(value.text or "" for value in values)).strip()


def _classic(chart: Element) -> list[Series]:
    system = chart.find(C + "date1904")
    from_1904 = system is not None and is_on(system.get("val", "1"))

    def levels(series: Element, *names: str) -> list[Points]:
        caches = [cache for name in names for cache in series.iterfind(f"{C}{name}//{C}pt/..")]
        return [_points(cache, from_1904) for cache in dict.fromkeys(caches)]

    found = []
    for series in chart.iter(C + "ser"):
        name = _cached_text(series.find(C + "tx"))
        values = [(name, points) for points in levels(series, "val", "yVal")]
        values += [(f"{name} size".strip(), points) for points in levels(series, "bubbleSize")]
        found.append((levels(series, "cat", "xVal")[::-1], values))
    return found


def _extended(chart: Element) -> list[Series]:
    """Waterfalls, treemaps and the other newer charts, whose series point at their data."""
    names = {
        attribute(series, CX + "dataId", "val"): _cached_text(series.find(CX + "tx"))
        for series in chart.iter(CX + "series")
    }
    found = []
    for data in chart.iter(CX + "data"):
        categories = [_points(level) for level in data.iterfind(f"{CX}strDim/{CX}lvl")]
        name = names.get(data.get("id"), "")
        values = [(name, _points(level)) for level in data.iterfind(f"{CX}numDim/{CX}lvl")]
        found.append((categories[::-1], values))
    return found


def _tables(all_series: list[Series], category: str) -> list[list[list[str]]]:
    groups: list[Series] = []
    for categories, values in all_series:
        if groups and categories in ([], groups[-1][0]):
            groups[-1][1].extend(values)
        else:
            groups.append((categories, values))
    tables = []
    for categories, values in groups:
        columns = [("", points) for points in categories[:-1]]
        columns += [(category, points) for points in categories[-1:]] + values
        indexes = sorted({index for _, points in columns for index in points})
        check_grid(len(indexes) * len(columns), sum(len(points) for _, points in columns))
        if rows := [[points.get(index, "") for _, points in columns] for index in indexes]:
            tables.append([[name for name, _ in columns], *rows])
    return tables


def _points(cache: Element, from_1904: bool = False) -> Points:
    code = cache.findtext(C + "formatCode") or cache.get("formatCode")
    numeric = code is not None or cache.tag in (C + "numCache", C + "numLit")
    points = {}
    for point in cache.iterchildren(C + "pt", CX + "pt"):
        value = visible(point.findtext(C + "v") or point.text or "").strip()
        shown = _number(value, point.get("formatCode", code or ""), from_1904) if numeric else value
        points[integer(point.get("idx"))] = shown
    return points


def _number(value: str, code: str, from_1904: bool) -> str:
    """The value at a spreadsheet's 15 digits, as the date, percentage or money that it means."""
    code = code[:255].partition(";")[0]
    signs = _LITERALS.sub("", code).lower()
    try:
        number = float(value)
        if re.search("[dy]|mmm|h", signs):
            epoch = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30)
            moment = epoch + timedelta(seconds=round(number * 86400))
            if number < 1 and "h" in signs:
                return moment.time().isoformat()
            return moment.isoformat().removesuffix("T00:00:00")
    except (ValueError, OverflowError):
        return value
    if "%" in signs:
        return f"{Decimal(f'{number * 100:.15g}'):f}%"
    currency = "".join(symbol or sign for symbol, sign in _CURRENCY.findall(code))
    return f"{currency}{number:.15g}"
