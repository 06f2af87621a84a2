"""The commands that find things, and that keep the index for them."""

import textwrap
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

import click

from kontextual.cli import options
from kontextual.cli.options import POSITIVE, open_workspace
from kontextual.cli.printing import counted, emit, emit_all, note, place, progress_bar, say, shown

if TYPE_CHECKING:
    from kontextual.index.facade import Progress
    from kontextual.model.asset import Hit
    from kontextual.model.passage import IndexStatus, Passage

narrowing = options.group(
    click.option("--path", metavar="PATH", help="Only in this folder or file."),
    click.option("--type", "kind", metavar="TYPE", help="An extension or media type: pdf, text/*."),
    options.asking,
)


@click.command(short_help="Find the passages that answer a question.")
@click.argument("question", nargs=-1, required=True)
@click.option(
    "--budget", type=POSITIVE, default=4000, metavar="N", help="Characters in all. [default: 4000]"
)
@narrowing
@options.reporting
def retrieve(
    question: tuple[str, ...],
    budget: int,
    path: str | None,
    kind: str | None,
    principals: list[str] | None,
    as_json: bool,
) -> None:
    """Print the passages that best answer QUESTION, best first, each with its place and link.

    Ask in plain words, in any language. A "quoted phrase" or a part number is met exactly.
    """
    text = " ".join(question)
    passages = open_workspace().retrieve(text, budget, path, kind, principals)
    if as_json:
        emit_all(passages)
    else:
        for number, passage in enumerate(passages):
            _print(passage, is_first=not number)
    if not any(map(str.isalnum, text)):
        note("The question has no words.")
    elif not passages and not as_json:
        note("Nothing matches.")


def _print(passage: "Passage", is_first: bool) -> None:
    if not is_first:
        say()
    say(_citation(passage))
    say(passage.link)
    for line in textwrap.indent(passage.text, "  ").split("\n"):
        say(line.replace("\t", " | "))


def _citation(found: "Hit | Passage") -> str:
    return ", ".join(filter(None, [shown(found.uri), place(found.locator), *found.headings[-1:]]))


@click.command(short_help="Find the assets that have every word.")
@click.argument("query", nargs=-1, required=True)
@click.option("--limit", type=POSITIVE, default=10, metavar="N", help="[default: 10]")
@narrowing
@options.reporting
def search(
    query: tuple[str, ...],
    path: str | None,
    kind: str | None,
    limit: int,
    principals: list[str] | None,
    as_json: bool,
) -> None:
    """Find the assets that have every word of QUERY, best first.

    Words in "double quotes" must stand together. Letter case and accents do not matter.
    """
    text = " ".join(query)
    hits = open_workspace().search(text, path=path, type=kind, limit=limit, principals=principals)
    if as_json:
        return emit_all(hits)
    for hit in hits:
        say(_citation(hit))
        say(f"  {hit.snippet}")
    return None if hits else note("Nothing matches.")


@click.command(short_help="Catch the index up, and choose whether a model embeds it.")
@click.option("--embed/--no-embed", default=None, help="Rank by meaning too. [default: as before]")
@click.option(
    "--model",
    metavar="MODEL",
    help="A folder, a model of the Hugging Face hub, or EMBEDDER:MODEL. Implies --embed.",
)
@options.reporting
def index(embed: bool | None, model: str | None, as_json: bool) -> None:
    """Bring the index of `search` and `retrieve` up to date. The options are remembered."""
    from kontextual import system

    if embed is False and model:
        raise click.UsageError("--model cannot go with --no-embed.")
    system.share_heap()
    with _stages() as show:
        state = open_workspace().index(embed, model, on_progress=show)
    return emit(state) if as_json else say(f"The index holds {described(state)}.")


def described(state: "IndexStatus") -> str:
    waiting = counted(state.unembedded, "passage")
    parts = [
        counted(state.passages, "passage"),
        state.lag and f"{counted(state.lag, 'change')} behind",
        state.model and f"embedded with {state.model}",
        state.next_model and f"changing to {state.next_model}",
        state.unembedded and f"{waiting} to embed",
    ]
    return ", ".join(part for part in parts if part)


@contextmanager
def _stages() -> Iterator["Progress"]:
    """A bar for each stage. None is drawn between stages, where a download draws its own."""
    with ExitStack() as drawn:
        bars: dict[str, Callable[[int, int], None] | None] = {}

        def show(stage: str, done: int, total: int) -> None:
            if stage not in bars:
                drawn.close()
                bars[stage] = drawn.enter_context(progress_bar(stage))
            if done >= total:
                drawn.close()
            elif bar := bars[stage]:
                bar(done, total)

        yield show
