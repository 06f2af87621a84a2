"""`retrieve` by keywords, on every store."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.questions.support import asked, mail, sentences
from tests.support import SAMPLES, cli, lines, plain

LANGUAGES = {
    "en": ("The pickers were running to the barns.", "Who runs?"),
    "de": ("Die alten Häuser wurden im Herbst verkauft.", "Wem gehört das Haus?"),
    "fr": ("Les chevaux sont dans la prairie depuis mars.", "Où est le cheval ?"),
    "es": ("Los niños comieron las naranjas en el huerto.", "¿Quién va a comer?"),
    "ru": ("Мы купили красные книги для школы.", "Где книга?"),
    "el": ("Τα μήλα είναι στο καλάθι.", "Πού είναι το μήλο;"),
    "tr": ("Bu yıl evlerin çatısı için ödeme yapıldı.", "Hangi ev?"),
    "ar": ("وصلت الصناديق إلى المخزن في الصباح", "أين مخزن؟"),
    "hi": ("लड़कों ने बाग में सेब तोड़े।", "लड़का कौन है?"),
    "th": ("คนงานเก็บแอปเปิลในสวนทุกเช้า", "ใครเก็บแอปเปิล"),
    "zh": ("果园的榨汁机在十月停了两天。", "榨汁机什么时候停了？"),
    "ja": ("倉庫のデータベースは毎晩バックアップされます。", "バックアップはいつですか"),
    "ko": ("사과는 창고에서 보관됩니다.", "창고가 어디입니까"),
}


def test_a_share_of_many_languages_answers_in_each(anywhere, share):
    for name, (text, _) in LANGUAGES.items():
        share.write(f"{name}.txt", text)
    anywhere.ingest(share, encoding="utf-8")
    first = {name: asked(anywhere, question)[:1] for name, (_, question) in LANGUAGES.items()}
    assert first == {name: [f"{name}.txt"] for name in LANGUAGES}


def test_compounds_match_their_parts_both_ways(workspace, share):
    share.write("a.txt", "Die Stromrechnung ist im Mai fällig.")
    share.write("b.txt", "Der Anbau von Quitten lohnt sich nicht.")
    workspace.ingest(share, encoding="utf-8")
    assert asked(workspace, "Rechnungen") == ["a.txt"]
    assert asked(workspace, "Obstanbau") == ["b.txt"]


def test_raised_and_lowered_text_is_found_as_it_is_typed(workspace, share):
    typed = {"CO₂": "CO2", "40 m²": "m2", "Yield¹": "yield", "Öl³": "öl", "2019²": "2019"}
    typed |= {"Acme™": "acme", "Frostᵃ": "frost", "⁴Source": "source", "21ˢᵗ": "21st", "¹⁴C": "14C"}
    for number, written in enumerate(typed):
        share.write(f"{'x' * (number + 1)}.txt", f"See {written} here.")
    workspace.ingest(share, encoding="utf-8")
    for written, question in typed.items():
        assert [p.text for p in workspace.retrieve(question)] == [f"See {written} here."]
        for query in (question, written):
            assert [hit.snippet for hit in workspace.search(query)] == [f"See {written} here."]


def test_a_plain_question_gets_exported_passages_within_its_budget(anywhere):
    anywhere.ingest(SAMPLES)
    found = anywhere.retrieve("Why did the press stand still in October?", budget=900)
    assert "bearing" in found[0].text and found[0].link.endswith("2024.pdf#page=1")
    assert len(found) > 2 and sum(len(p.text) for p in found) <= 900
    assert [p.score for p in found] == sorted((p.score for p in found), reverse=True)
    exported = {p.id: plain(p) for p in anywhere.passages()}
    assert all(plain(p) == exported[p.id] | {"score": p.score} for p in found)
    assert anywhere.retrieve("Where is the zeppelin?") == []


def test_a_budget_below_the_best_passage_gets_its_best_part(workspace, share):
    share.write("a.txt", " ".join([*sentences(2), "The gate code is 4411.", *sentences(1, 1)]))
    workspace.ingest(share)
    [passage] = workspace.retrieve("gate code", budget=30)
    assert "gate code is 4411" in passage.text and len(passage.text) <= 30
    assert len(workspace.retrieve("gate code", budget=1)[0].text) == 1
    with pytest.raises(ValueError, match="budget"):
        workspace.retrieve("gate", budget=0)


def test_exact_things_win(anywhere, share):
    for number in range(60):
        share.write(f"{number}.txt", f"Pump order {number}: KX pump, 4410 pumps, B. Be it or not.")
    share.write("part.txt", " ".join([*sentences(2), "Fit KX-4410/B."]))
    share.write("play.txt", " ".join([*sentences(2, 1), "To be or not to be."]))
    anywhere.ingest(share)
    assert asked(anywhere, "Which pump order has KX-4410/B?")[0] == "part.txt"
    assert asked(anywhere, 'Which pump order says "to be or not to be"?')[0] == "play.txt"
    assert asked(anywhere, "pump order „to be or not to be“")[0] == "play.txt"


def test_a_title_a_heading_and_a_name_find_what_stands_under_them(workspace, share):
    share.write("a.md", "# Warranty\n\n" + "\n\n".join(sentences(30)))
    share.write("holiday-rota.txt", "Ann goes in May.")
    workspace.ingest(share)
    assert asked(workspace, "warranty").count("a.md") > 4
    assert asked(workspace, "holidays") == ["holiday-rota.txt"]


def test_filters_apply_before_the_limit(anywhere, share):
    for number in range(120):
        share.write(f"many/{number}.txt", f"Quince, quince and quince {number}.")
    share.write("few/a.txt", " ".join([*sentences(2), "A quince."]))
    share.write("many/b.md", " ".join([*sentences(2, 1), "A quince."]))
    anywhere.ingest(share)
    assert asked(anywhere, "quince", path=share / "few") == ["a.txt"]
    assert asked(anywhere, "quince", type="md") == ["b.md"]
    assert asked(anywhere, "quince", path=share / "few", type="text/markdown") == []
    assert asked(anywhere, "quince", path=share / "absent") == []


def test_copies_come_once_and_crowd_nothing_out(anywhere, share):
    for number in range(90):
        share.write(f"copy{number:02}.txt", "Quince, quince and quince.")
    share.write("other.txt", " ".join([*sentences(2), "A quince."]))
    anywhere.ingest(share)
    assert asked(anywhere, "quince") == ["copy00.txt", "other.txt"]


def test_a_quote_answers_only_while_its_original_is_missing(anywhere, share):
    share.write("b.eml", mail("Done.\n\n> We need forty lids.", "Re: Crates", In_Reply_To="<1@x>"))
    original = share.write("a.eml", mail("We need forty lids.", Message_ID="<1@x>"))
    anywhere.ingest(share)
    assert asked(anywhere, "lids") == ["a.eml"]
    original.unlink()
    anywhere.ingest(share)
    assert asked(anywhere, "lids") == ["b.eml"]


def test_any_text_is_a_safe_question(anywhere, share):
    assert anywhere.retrieve("apples") == []
    share.write("a.txt", "Apples")
    anywhere.ingest(share)
    signs = [*"\"'*:()^-+&|!\\\0%?;{},#@~ \udce9\u0301ゞ", "OR", "NOT", "terms:", "<->", "NULL"]

    @settings(max_examples=120)
    @given(st.lists(st.sampled_from(signs) | st.text(max_size=3), max_size=8).map("".join))
    def check(noise):
        assert asked(anywhere, f"{noise} apples") == ["a.txt"]
        assert asked(anywhere, noise) in ([], ["a.txt"])

    check()
    assert asked(anywhere, "") == asked(anywhere, "?!") == []
    assert asked(anywhere, "apples " + "苹果 pears x-1 " * 200_000, budget=10**12) == ["a.txt"]


def test_the_command_prints_place_link_and_text(share):
    share.write("a.md", "# Press\n\nIt opens on Friday.")
    cli("ingest", share, "--index")
    assert "Index:        1 passage\n" in cli("status").stdout
    link = (share / "a.md").as_uri() + "#L1"
    printed = f"share/a.md, lines 1-3, Press\n{link}\n  Press\n  It opens on Friday.\n"
    assert cli("retrieve", "when", "does", "it", "open").stdout == printed
    [exported] = lines("export", "--format", "passages")
    [found] = lines("retrieve", "press", "--json")
    assert found.pop("score") > 0 and found == exported
    assert "no words" in cli("retrieve", " ?").stderr
    assert "Nothing matches" in cli("retrieve", "zeppelin").stderr
