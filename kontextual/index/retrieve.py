"""Find the passages that answer a question: gather candidates, rank them, and fill the budget."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from kontextual.index.keywords import Keywords, named_text
from kontextual.index.ranking import NEIGHBOURS, Candidate, Question
from kontextual.index.search import cited_copy
from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import index
from kontextual.ledger.queries.index import Scope
from kontextual.model.passage import Passage
from kontextual.output.joining import SMALL, cut_prose, size_of
from kontextual.output.passages import Draft, decode_draft, placed

# A store is asked for one candidate for each so many characters of the budget, within bounds.
CANDIDATE_CHARACTERS = 150
FEWEST_CANDIDATES, MOST_CANDIDATES = 20, 5000
LEADING = 2  # The neighbours of the better half are scored too.
# A filter that lets so little through that more hits than this would be needed is applied first.
WIDEST_SEARCH = 1000
# So is one that is seen at a glance to pass at most so many files, and this share of all.
FEW_FILES, SMALL_SHARE = 500, 0.05

Search = Callable[[int, list[int] | None], Sequence[tuple[int | str, float]]]


class Meaning(Protocol):
    """A question's vector."""

    def nearest(self, limit: int, assets: list[int] | None) -> Sequence[tuple[str, float]]:
        """The digests of passages with their likeness, best first."""

    def likeness(self, digests: list[str]) -> dict[str, float]: ...


class Found(Struct, frozen=True, gc=False):
    row: int
    asset: int
    digest: str
    uri: str


def retrieve(
    db: Database, keywords: Keywords, meaning: Meaning | None, text: str, budget: int, scope: Scope
) -> list[Passage]:
    wanted = min(max(budget // CANDIDATE_CHARACTERS, FEWEST_CANDIDATES), MOST_CANDIDATES)
    with db.read():
        question = Question(text, keywords.frequencies)
        searches: list[tuple[str, Search]] = []
        if question.sought:
            searches.append(("seq", partial(keywords.best, question.sought, ())))
        for phrase in question.phrases:
            searches.append(("seq", partial(keywords.best, question.sought, [phrase])))
        if meaning:
            searches.append(("digest", meaning.nearest))
        lists = [gather(db, scope, wanted, *search) for search in searches]
        hits = {found.row: found for best in lists for found in best}
        leaders = [found.row for best in lists for found in best[: wanted // LEADING]]
        beside = {row + step for row in leaders for step in NEIGHBOURS} - hits.keys()
        assets = {found.asset for found in hits.values()}
        pool = [
            *hits.values(),
            *(f for f in _visible(db, scope, "seq", [*beside]) if f.asset in assets),
        ]
        contents = index.contents(db, [found.row for found in pool])
        holders = {row[0]: row[1:] for row in index.holders(db, list(assets))}
        likeness = meaning.likeness([found.digest for found in pool]) if meaning else {}

    copies = {asset: cited_copy(holder[3], scope) for asset, holder in holders.items()}
    drafts = {row: decode_draft(content) for row, content in contents.items()}
    cited = {found.row: (found, copy) for found in pool if (copy := copies[found.asset])}
    scores = question.scores(
        [
            Candidate(
                row,
                (found.asset, drafts[row].context),
                named_text(copy.uri.rpartition("/")[2], drafts[row]),
                likeness.get(found.digest),
            )
            for row, (found, copy) in cited.items()
        ]
    )

    def passage(row: int, text: str) -> Passage:
        found, copy = cited[row]
        asset_id, version, media_type, _ = holders[found.asset]
        whole = placed(drafts[row], asset_id, version, media_type, copy.uri, copy.permissions)
        return replace(whole, text=text, score=round(scores[row], 6))

    ranked = sorted(scores, key=lambda row: (-round(scores[row], 6), cited[row][1].uri, row))
    chosen = _fill({row: drafts[row] for row in ranked}, budget, question)
    return [passage(row, text) for row, text in chosen.items()]


def gather(db: Database, scope: Scope, wanted: int, column: str, search: Search) -> list[Found]:
    """A store's best passages within the scope, each text once. The ledger judges every hit."""
    limit, assets = wanted, None
    if not scope.is_everything:
        few = min(int(SMALL_SHARE * db.count("current assets")), FEW_FILES)
        limit, assets = 2 * wanted, index.assets_in(db, scope, few)
    while True:
        scores = dict(search(limit, assets))
        rows = _visible(db, scope, column, list(scores))
        distinct: dict[str, Found] = {}
        rows.sort(key=lambda f: (-round(scores[f.row if column == "seq" else f.digest], 4), f.uri))
        for found in rows:
            distinct.setdefault(found.digest, found)
        if len(distinct) >= wanted or len(scores) < limit:
            return list(distinct.values())[:wanted]
        needed = 2 * limit * wanted // max(len(distinct), 1)
        lets_little_through = needed > WIDEST_SEARCH or len(distinct) <= 1
        if lets_little_through and assets is None and not scope.is_everything:
            limit, assets = 2 * wanted, index.assets_in(db, scope)
        else:
            limit = needed


def _visible(db: Database, scope: Scope, column: str, keys: Sequence[int | str]) -> list[Found]:
    return [Found(*row) for row in index.visible(db, scope, column, keys)]


def _fill(ranked: dict[int, Draft], budget: int, question: Question) -> dict[int, str]:
    """Whole texts as far as they fit. Only the best is ever cut, if it alone is too long."""
    chosen: dict[int, str] = {}
    seen: set[str] = set()
    for row, draft in ranked.items():
        if len(draft.text) <= budget:
            # A short text, such as "Approved", means something else under each heading.
            key = draft.text + draft.context * (size_of(draft.text) < SMALL)
            if key not in seen:
                seen.add(key)
                chosen[row] = draft.text
                budget -= len(draft.text)
        elif not chosen:
            return {row: _best_of(draft.text, budget, question)}
    return chosen


def _best_of(text: str, budget: int, question: Question) -> str:
    starts = [start for start, _ in cut_prose(text, 0, len(text), room=budget // 4)]
    windows = [text[start : start + budget] for start in starts]
    scores = question.scores([Candidate(n, n, window) for n, window in enumerate(windows)])
    return windows[max(scores, key=scores.__getitem__, default=0)].rstrip()
