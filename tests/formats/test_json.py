import base64

import pytest

from kontextual import ExtractionError
from kontextual_plugins.extractors.data import Json
from tests.formats.support import extract


def test_values_stay_as_typed_under_their_keys():
    data = '{"title": "Caf\\u00e9", "press": {"bar": 1.50, "bar": 1e3, "days": ["Mon", "Fri"]}}'
    document = extract(Json(), data).document
    assert document.lines == ["title: Café", "press", "bar: 1.50", "bar: 1e3", "days: Mon, Fri"]
    assert (document.title, document.blocks[2].parent) == ("Café", 1)


@pytest.mark.parametrize("form", ["[{},{}]", "{}\n{}\n", "[{}, // first\n{}, /* last */]"])
def test_like_records_are_a_table(form):
    data = form.format('{"a": 1, "b": {"c": true}}', '{"a": null, "d": "https://example.org"}')
    document = extract(Json(), data).document
    assert document.tables[0].header == ["a", "b.c", "d"]
    assert document.tables[0].rows == [["1", "true", ""], ["", "", "https://example.org"]]
    assert [link.target for link in document.links] == ["https://example.org"]


def test_unlike_records_make_no_huge_grid():
    document = extract(Json(), "\n".join(f'{{"key{n}": {n}}}' for n in range(50))).document
    assert not document.tables
    assert document.lines[-2:] == ["[50]", "key49: 49"]


def test_a_bad_line_costs_only_itself():
    result = extract(Json(), '{"a":1,"b":2}\n{"a":\n{"a":3,"b":4}\n{"a":5}', "application/jsonl")
    assert result.document.tables[0].rows == [["1", "2"], ["3", "4"], ["5", ""]]
    assert [entry.locator.lines for entry in result.document.unsupported] == [(2, 2)]
    assert (result.document.confidence, result.warnings) == (0.75, ["extraction.corrupt"])


def test_a_trailing_comma_does_not_cost_its_line():
    result = extract(Json(), '{"a":"1,}","b":2,}\n{"a":3,"b":4},\n', "application/jsonl")
    assert (result.document.tables[0].rows, result.warnings) == ([["1,}", "2"], ["3", "4"]], [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_unicode_is_never_guessed_at(encoding):
    result = extract(Json(), '["铰绰肚盒"]'.encode(encoding))
    assert (result.document.text, result.warnings) == ("铰绰肚盒", [])


def test_junk_stays_out():
    photo = base64.b64encode(bytes(range(256)) * 2).decode()
    document = extract(Json(), f'{{"photo": "{photo}", "note": "a\\u0000b\\ud800"}}').document
    assert document.lines == ["photo", "note: ab?"]
    assert [entry.kind for entry in document.unsupported] == ["object"]


@pytest.mark.parametrize(
    ("data", "cause"), [('{\n"b"', "line 2"), ("[" * 10**5, "nested")], ids=["cut", "deep"]
)
def test_a_refusal_names_the_cause(data, cause):
    with pytest.raises(ExtractionError, match=cause):
        extract(Json(), data)


@pytest.mark.parametrize("rest", [', {"item": "Na', ', {"item"', ",\0\0\0\0 9}]}", ""])
def test_damaged_json_gives_what_stands_before_the_damage(rest):
    result = extract(Json(), '{"depot": "Quay [1]", "stock": [{"item": "Rope", "count": 4}' + rest)
    assert result.document.lines == ["depot: Quay [1]", "stock", "[1]", "item: Rope", "count: 4"]
    assert result.warnings == ["extraction.corrupt"]
