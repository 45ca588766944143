"""Carries events between services: a topic for each type, at least once to each group."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from threading import Event
from typing import Protocol

from google.protobuf.message import Message


@dataclass(frozen=True)
class Envelope:
    topic: str
    # Events of one topic and key arrive in the order that they were published.
    # A key that is a number, such as a ticket, deals events out to the replicas in turn.
    key: str
    payload: bytes


@dataclass(frozen=True)
class DeadLetter:
    envelope: Envelope
    group: str
    problem: str
    failed_at: float


class Consumer(Protocol):
    """One thread's view of a group."""

    def poll(self, timeout: float) -> Envelope | None:
        """Returns the next event, and the same one again until it is acknowledged."""

    def acknowledge(self) -> None:
        """Moves past the event last polled."""

    def dead_letter(self, problem: str) -> None:
        """Sets the event last polled aside, and moves past it."""


class Bus(Protocol):
    def publish(self, envelopes: Sequence[Envelope]) -> None:
        """Returns once they are durable."""

    def join(self, service: str, groups: Mapping[str, Collection[str]]) -> dict[str, Consumer]:
        """Declares all groups of a service with their topics, and returns a consumer for each.

        A group gets what was published before its service first ran, too.
        """

    def broadcast(self, envelopes: Sequence[Envelope]) -> None:
        """For news that is soon stale: it reaches the sending service's replicas that listen now.

        Nothing is synced to disk, and nothing is kept for long.
        """

    def listen(self, topic: str, hear: Callable[[bytes], None], until: Event) -> None:
        """Hands over the payload of each broadcast from now on. `hear` must not wait."""

    def dead_letters(self) -> list[DeadLetter]:
        """The events that have been set aside, oldest first."""

    def clear_dead_letters(self, *, replay: bool) -> int:
        """Forgets them, after publishing them again with `replay`. Returns how many they were."""

    def stop_polling(self) -> None:
        """Makes every poll, now and later, return None at once. All else still works."""

    def close(self) -> None: ...


def topic_of(event_type: type[Message]) -> str:
    return event_type.DESCRIPTOR.full_name
