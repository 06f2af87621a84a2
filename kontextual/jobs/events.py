"""Tell subscribers of jobs that change state, of their progress, and of each file's outcome."""

import logging
from collections.abc import Callable, Iterable
from typing import Self

from kontextual.model.job import Job, Outcome, Progress

Event = Job | Progress | Outcome
Subscriber = Callable[[Event], object]


class Subscription:
    """It lasts until it is closed, or its `with` block ends."""

    def __init__(self, subscribers: "list[Subscription]", subscriber: Subscriber) -> None:
        self._subscribers = subscribers
        self._subscriber = subscriber
        subscribers.append(self)

    def close(self) -> None:
        if self in self._subscribers:
            self._subscribers.remove(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Events:
    """A workspace's subscribers or, if it has a `wider` circle, those of one call on it.

    An exception in a call's own subscriber ends that call. One in a workspace's is only logged,
    since the job that it would end may be someone else's.
    """

    def __init__(self, wider: "Events | None" = None) -> None:
        self._wider = wider
        self._subscriptions: list[Subscription] = []

    @property
    def is_heard(self) -> bool:
        return bool(self._subscriptions or (self._wider and self._wider.is_heard))

    def subscribe(self, subscriber: Subscriber) -> Subscription:
        return Subscription(self._subscriptions, subscriber)

    def tell(self, events: Iterable[Event]) -> None:
        for event in events if self.is_heard else ():
            if self._wider:
                self._wider.tell([event])
            for subscription in list(self._subscriptions):
                try:
                    subscription._subscriber(event)
                except Exception:
                    if self._wider:
                        raise
                    logging.getLogger("kontextual").exception("A subscriber failed.")


def progress_to(callback: Callable[[int, int], object]) -> Subscriber:
    return lambda event: isinstance(event, Progress) and callback(event.done, event.total)


def outcomes_to(callback: Callable[[Outcome], object]) -> Subscriber:
    return lambda event: isinstance(event, Outcome) and callback(event)
