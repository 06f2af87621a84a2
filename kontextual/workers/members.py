"""Turn a container's attachments into tasks of their own, and gather what they give.

Each member is supervised apart, so one that hangs or crashes costs only itself.
"""

from collections import Counter

from msgspec import Struct

from kontextual.extraction.source import Attachment
from kontextual.model.diagnostic import Diagnostic, diagnose
from kontextual.model.errors import ExtractionError
from kontextual.model.extraction import Extraction, Member, Reading, Task
from kontextual.model.item import Item
from kontextual.model.limits import Limits
from kontextual.model.uri import extension_of, member_uris
from kontextual.plugin.routing import Router, combine


class Budget(Struct):
    """What the members of one listed container have held between them, at any depth."""

    members: int = 0
    expanded: int = 0
    refusal: Diagnostic | None = None


class Node(Struct, eq=False):
    """A task and its place in the tree of one file's members."""

    task: Task
    parent: "Node | None" = None
    place: int = 0
    reading: Reading | None = None
    names: list[str] = []
    results: dict[int, Extraction] = {}
    members: int = 0  # These two count the whole tree, on its root.
    expanded: int = 0
    abandoned: bool = False
    budget: Budget | None = None  # On a listed member.

    def lineage(self) -> list["Node"]:
        """This node and its containers, the root last."""
        return [self, *self.parent.lineage()] if self.parent else [self]


def weight(attachments: list[Attachment]) -> int:
    return sum(len(attachment.data) for attachment in attachments) if attachments else 0


def failure(reading: Reading, found: Diagnostic, router: Router) -> Reading:
    """The reading of a file that passed a limit or brought its worker down."""
    extension, reading.listing = extension_of(reading.item.uri), None
    recipe = router.recipe(extension, reading.sniffed or "application/octet-stream", limited=True)
    reading.extraction = Extraction(
        "failed", recipe, reading.sha256, reading.item.size, "", (found,)
    )
    return reading


def advance(
    node: Node, reading: Reading, attachments: list[Attachment], limits: Limits, router: Router
) -> tuple[list[Node], Reading | None]:
    """Take a node's result. Gives its members to run, and the file's reading once it is whole."""
    node.reading = reading
    if not node.parent and not attachments:
        return [], reading
    *above, root = node.lineage()
    if above and root.reading and reading.seconds:
        root.reading.seconds = dict(Counter(root.reading.seconds) + Counter(reading.seconds))
    if root.abandoned:
        return [], None
    if attachments and len(above) + bool(root.task.listed) >= limits.max_depth:
        message = f"It holds members more than {limits.max_depth} containers deep (max_depth)."
        failure(reading, diagnose("source.too_large", message), router)
    elif attachments:
        size = weight(attachments)
        root.members += len(attachments)
        root.expanded += size
        try:
            _charge(root, len(attachments), size, limits)
            limits.check_container(root.members, root.expanded)
        except ExtractionError as error:
            assert root.reading
            root.abandoned = True
            return [], failure(root.reading, error.diagnostic, router)
        return _children(node, reading.item, attachments), None
    return [], _gather(node)


def _charge(root: Node, members: int, size: int, limits: Limits) -> None:
    """A bomb may be made of many members, each of which keeps within its own limits."""
    if (budget := root.budget) and (listed := root.task.listed):
        budget.members += members
        budget.expanded += size
        try:
            limits.for_listing(listed.container.size).check_container(
                budget.members, budget.expanded
            )
        except ExtractionError as error:
            message = f"Its container has passed a limit. {error.diagnostic.message}"
            budget.refusal = diagnose("source.too_large", message)
            raise ExtractionError("source.too_large", message) from error


def _children(node: Node, item: Item, attachments: list[Attachment]) -> list[Node]:
    node.names = [attachment.name for attachment in attachments]
    uris = member_uris(item.uri, node.names)
    return [
        Node(Task(node.task.job, Item(uri, "", len(a.data)), True, a.data, a.media_type), node, i)
        for i, (uri, a) in enumerate(zip(uris, attachments, strict=True))
    ]


def _gather(node: Node) -> Reading | None:
    while parent := node.parent:
        assert node.reading and node.reading.extraction
        parent.results[node.place] = node.reading.extraction
        if len(parent.results) < len(parent.names):
            return None
        assert parent.reading and parent.reading.extraction
        whole = parent.reading.extraction
        whole.members = tuple(Member(n, parent.results[i]) for i, n in enumerate(parent.names))
        whole.recipe = combine(whole.recipe, (m.extraction.recipe for m in whole.members))
        node = parent
    return node.reading
