import pytest

from kontextual import ExtractionError
from kontextual_plugins.extractors.text import Text
from tests.formats.support import extract

CZECH = "Sklizeň jablek začíná v září a končí před prvními mrazy, říká družstvo."


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_unicode_needs_no_warning(encoding):
    result = extract(Text(), CZECH.encode(encoding))
    assert (result.document.text, result.warnings) == (CZECH, [])


@pytest.mark.parametrize(
    "text",
    [
        "All is well.\n" * 6000 + "Señal recibida en Córdoba",
        "Set charset=cp1251 for the café.",
        "Keep at 4°C 🍎",
        "┌" + "─" * 40 + "┐" + "\nThe cold store holds the late apples until March." * 30,
        "✓ → ✗ → ✓ → ★★☆",
        "Lalo 👨‍🔧 ✅",
        "[]{}<>|~^;=+*#@!" * 8,
    ],
    ids=["late", "mention", "symbols", "ruled", "only symbols", "emoji", "punctuation"],
)
def test_utf8_is_read_as_utf8(text):
    assert extract(Text(), text).document.text == text


@pytest.mark.parametrize("text", ["Tank 3 is full.", "Größe der Äpfel"])
@pytest.mark.parametrize("before", [0, 3], ids=["after", "around"])
def test_zeros_left_by_a_crash_do_not_change_the_encoding(text, before):
    result = extract(Text(), bytes(before) + text.encode() + bytes(101))
    assert (result.document.text, result.warnings) == (text, [])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Le dépôt ferme à midi et coûte 15 €.", "cp1252"),
        ("Mañana empieza la cosecha.", "cp1252"),
        ("item,supplier,price\napple,Quay Field,£3.50\npear,Harbour Orchard,£2.00", "cp1252"),
        (CZECH, "cp1250"),
        ("Η συγκομιδή των μήλων αρχίζει τον Σεπτέμβριο.", "cp1253"),
        ("Elma hasadı eylülde başlar, kasımda biter.", "cp1254"),
        ("© 2024 Harbour Orchard. All rights reserved.", "cp1252"),
        pytest.param("All is well.\n" * 600 + "We don’t pick in rain.", "cp1252", id="late quote"),
        pytest.param("All is well.\n" * 600 + "Keep at 4°C.", "cp1252", id="late degree"),
        ("사과 수확은 구월에 시작해서 십일월에 끝납니다.", "cp949"),
        ("Сбор яблок начинается в сентябре и заканчивается осенью.", "koi8_r"),
        ("Сбор яблок начинается в сентябре и заканчивается осенью.", "cp1251"),
        ("りんごの収穫は九月に始まり、十一月に終わります。", "cp932"),
        ("苹果的收获从九月开始，到十一月结束。", "gb18030"),
        ("The harvest starts in Tromsø.", "utf-16-le"),
    ],
)
def test_a_guess_comes_with_a_warning(text, encoding):
    result = extract(Text(), text.encode(encoding))
    assert (result.document.text, result.warnings) == (text, ["extraction.encoding_guessed"])


@pytest.mark.parametrize("options", [{"encoding": "latin2"}, {"encodings": ["utf_8", "latin2"]}])
def test_the_user_can_name_other_encodings(options):
    assert extract(Text(), CZECH.encode("latin2"), options=options).document.text == CZECH


@pytest.mark.parametrize("data", [b"Cox", "Äpfel".encode("utf-8-sig")])
def test_utf8_in_the_list_covers_ascii_and_a_byte_order_mark(data):
    result = extract(Text(), data, options={"encodings": ["utf_8", "cp1250"]})
    assert (result.document.text, result.warnings) == (data.decode("utf-8-sig"), [])


@pytest.mark.parametrize(
    ("encodings", "code"), [(["utf_8"], "extraction.encoding"), (["czech"], "config.invalid")]
)
def test_a_list_that_does_not_fit_fails(encodings, code):
    with pytest.raises(ExtractionError) as refusal:
        extract(Text(), CZECH.encode("cp1250"), options={"encodings": encodings})
    assert refusal.value.diagnostic.code == code


@pytest.mark.parametrize("data", [b"Cox \x01\x02\xc0", "Cox äöü".encode()[:-1]])
def test_a_broken_character_costs_only_itself(data):
    result = extract(Text(), data)
    assert result.document.text[:4] + result.document.text[-1] == "Cox �"
    assert result.warnings == ["extraction.encoding_guessed"]


def test_a_wrong_setting_fails():
    with pytest.raises(ExtractionError, match="not utf-8"):
        extract(Text(), CZECH.encode("cp1250"), options={"encoding": "utf-8"})
