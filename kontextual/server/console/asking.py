"""Ask: a question, and the passages or files that answer it."""

from collections.abc import Callable
from functools import cache
from itertools import dropwhile, groupby
from typing import Annotated, Literal

import Stemmer
from fastapi import APIRouter, Query
from starlette.responses import Response

from kontextual.index import terms
from kontextual.index.words import WORD, words
from kontextual.model.asset import Folder
from kontextual.model.passage import Passage
from kontextual.server.console.rendering import PAGE, View, Viewing

BUDGET, HITS = 5000, 20  # Characters of passages, or files, for each time that "More" is pressed.
MOST_ROUNDS = 10
TYPES = {
    "pdf": "PDF",
    "docx": "Word",
    "xlsx": "Excel",
    "pptx": "PowerPoint",
    "eml": "Mail",
    "csv": "CSV",
    "md": "Markdown",
    "html": "Web page",
    "txt": "Text",
    "image/*": "Picture",
}

router = APIRouter()


@router.get("/")
def ask(
    view: Viewing,
    q: str = "",
    path: str = "",
    type: str = "",
    find: Literal["passages", "files"] = "passages",
    rounds: Annotated[int, Query(ge=1, le=MOST_ROUNDS)] = 1,
) -> Response:
    workspace, who, wait = view.workspace, view.principals, view.site.index_wait
    passages, hits = [], []
    if q.strip() and find == "passages":
        passages = workspace.retrieve(q, BUDGET * rounds, path, type or None, who, wait=wait)
    elif q.strip():
        hits = workspace.search(
            q, path=path, type=type or None, limit=HITS * rounds, principals=who, wait=wait
        )
    is_full = len(hits) == HITS * rounds or sum(len(p.text) for p in passages) > BUDGET * (
        rounds - 0.2
    )
    return view.render(
        "ask",
        q=q,
        path=path,
        type=type,
        find=find,
        passages=passages,
        hits=hits,
        more=is_full and rounds < MOST_ROUNDS and view.same(rounds=rounds + 1),
        marked=marker(q),
        stretches=_stretches,
        folders=_folders(view, path),
        types=TYPES | ({type: type} if type and type not in TYPES else {}),
        is_empty=not (passages or hits or workspace.list_assets(principals=who, limit=1).items),
    )


def marker(question: str) -> Callable[[str], list[tuple[str, bool]]]:
    """Cuts a text into runs, and tells of each whether it is a form of one of these words."""
    asked = terms.tokens(question)
    language = terms.language_of(asked)
    stemmer = Stemmer.Stemmer(language if language in Stemmer.algorithms() else "english")

    @cache
    def forms(word: str) -> set[str]:
        return {*words(word), stemmer.stemWord(word.casefold())}

    common = terms.FUNCTION_WORDS.get(language, frozenset())
    wanted = {form for token in asked if token not in common for form in forms(token)}

    def runs(text: str) -> list[tuple[str, bool]]:
        found, position = [], 0
        for word in WORD.finditer(text):
            if not wanted.isdisjoint(forms(word[0])):
                found += [(text[position : word.start()], False), (word[0], True)]
                position = word.end()
        return [*found, (text[position:], False)]

    return runs


def _stretches(passage: Passage) -> list[tuple[bool, list[str]]]:
    """Its lines in groups, and whether each is of a table. The context shows the headings."""
    lines, above = passage.text.split("\n"), {passage.title, *passage.headings}
    body = list(dropwhile(above.__contains__, lines)) or lines
    return [(is_row, list(rows)) for is_row, rows in groupby(body, lambda t: "\t" in t.lstrip())]


def _folders(view: View, chosen: str) -> list[str]:
    """The sources and, if there are few, the folders in them. Files leads to any other."""

    def within(folder: str | None) -> list[str]:
        page = view.workspace.browse(folder, principals=view.principals, limit=PAGE)
        return [entry.uri for entry in page.items if isinstance(entry, Folder)]

    roots = within(None)
    inner = [folder for root in roots if len(roots) <= 3 for folder in within(root)]
    return sorted({*roots, *inner, chosen} - {""})
