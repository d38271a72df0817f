"""What a program's time counts as: the states of its steps, and its pauses."""

from collections.abc import Iterable, Sequence
from typing import Literal

from botrail_usd.recording.spans import Span

# A program is `down` through a breakdown or an emergency stop, and `halted` by a controller.
PauseCause = Literal["down", "halted"]
UNLABELLED = "unlabelled"
FINISHED = "finished"


def pause_spans(changes: Iterable[tuple[float, PauseCause | None]], end: float) -> list[Span]:
    """The pauses of one program up to the time `end`, each named by its cause. `changes` are in time order."""
    spans: list[Span] = []
    cause: PauseCause | None = None
    since = 0.0
    for t, new in [*(change for change in changes if change[0] < end), (end, None)]:
        if new != cause:
            if cause and t > since:
                spans.append(Span(cause, since, t))
            cause = new
            since = t
    return spans


def state_spans(steps: Sequence[Span], states: Sequence[str], pauses: Sequence[Span], end: float) -> list[Span]:
    """The time from 0 to `end` in pieces, each named by its state. A pause takes the place of its step."""
    spans: list[Span] = []

    def extend_to(t: float, state: str) -> None:
        start = spans[-1].end if spans else 0.0
        if t > start and spans and spans[-1].name == state:
            spans[-1] = spans[-1]._replace(end=t)
        elif t > start:
            spans.append(Span(state, start, t))

    waiting = list(reversed(pauses))
    ends = [(step.end, state or UNLABELLED) for step, state in zip(steps, states, strict=True)]
    for until, state in [*ends, (end, FINISHED)]:
        while waiting and waiting[-1].start < until:
            pause = waiting.pop()
            extend_to(pause.start, state)
            extend_to(pause.end, pause.name)
        extend_to(until, state)
    return spans
