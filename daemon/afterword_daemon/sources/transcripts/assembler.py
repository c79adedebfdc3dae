"""Numbers a conversation's parts as turns, steps and events. No I/O.

The events depend on the parts alone, never on where a read paused: all that is remembered is in
`AssemblyState`, which goes into the checkpoint and is bounded.
"""

import zlib
from collections.abc import Sequence

from msgspec import Struct

from afterword_daemon.sources.protocol import Portion
from afterword_daemon.sources.transcripts import drafts
from afterword_daemon.sources.transcripts.content import text_of
from afterword_daemon.sources.transcripts.drafts import Draft, Loader, Record, Ref, Run
from afterword_daemon.sources.transcripts.parts import (
    COMPLETED,
    Anchor,
    Answer,
    Context,
    Ending,
    Interjection,
    Model,
    Part,
    Prompt,
    QueueChange,
    Result,
    Summary,
    Title,
)
from afterword_daemon.sources.transcripts.surface import Surface
from afterword_schemas.base import Json

_STEPS = (drafts.STEP_START, drafts.STEP_END)
_UNINDEXED = (*_STEPS, drafts.CALL)
_RUN_LENGTH = 24
_RECENT_IDS = 32
_QUEUE_LENGTH = 32
_TITLE_CHARS = 200
_BRIEF_CHARS = 80


class OpenAnswer(Struct, array_like=True):
    """The latest answer, which may still grow. `calls` tells of each whether it has its result."""

    id: str
    run: Run
    calls: dict[str, bool]


class AssemblyState(Struct, array_like=True):
    time: int
    surface: Surface
    delegated: bool = False
    """A subagent's prompts come from a model."""
    next_seq: int = 0
    turn: int = 0
    step: int = 0
    """0 between turns."""
    asked: bool = False
    answered: bool = False
    model: str | None = None
    provider: str | None = None
    title: tuple[int, int] | None = None
    """The rank and checksum of the title so far."""
    answer: OpenAnswer | None = None
    pending_reasoning: list[tuple[str, Ref]] = []
    """Reasoning, by answer id, that waits for something to be said or done."""
    early: dict[str, Ref] = {}
    """Results, by call id, that were written before their calls."""
    recent: dict[int, int] = {}
    """How often each of the latest answer ids was used, by checksum."""
    queue: list[tuple[int, Ref | None]] = []
    """Queued interjections, each with the checksum of its text. One with no blocks has no ref."""
    delivered: dict[int, bool] = {}
    """The checksums of those that left the queue, and whether an answer has begun since."""
    interjections: list[Ref] = []
    """Those that wait for the results of the open answer's calls."""

    @classmethod
    def beginning(cls, time: int, *, delegated: bool) -> "AssemblyState":
        return cls(time, Surface(), delegated)


def _checksum(blocks: list[Json]) -> int:
    return zlib.crc32(text_of(blocks).strip().encode())


class EventAssembler:
    """Makes one portion, and brings `state` up to date."""

    def __init__(self, state: AssemblyState, agent: str, load: Loader) -> None:
        self._state = state
        self._agent = agent
        self._load_earlier = load
        self._records: dict[Record, Sequence[Part]] = {}
        self._first_seq = state.next_seq
        self._runs: list[Run] = []
        self._grown: Run | None = None
        self._revised = False

    def add_record(
        self,
        record: Record,
        time: int | None,
        parts: Sequence[Part],
        chosen: Sequence[Part | None],
    ) -> None:
        """`chosen` is `parts`, with None for each that is left out, and perhaps titles added."""
        state = self._state
        self._records[record] = parts
        if time is not None:
            state.time = time
        for number, part in enumerate(chosen):
            ref = (record[0], record[1], number)
            match part:
                case Answer():
                    self._answer(part, ref)
                case Result():
                    self._result(part.call_id, ref)
                case Prompt():
                    self._prompt(part, ref)
                case Context():
                    self._aside(drafts.CONTEXT, ref)
                case Interjection():
                    self._interjection(part, ref)
                case QueueChange():
                    self._change_queue(part)
                case Ending():
                    self._end_turn(part)
                case Anchor():
                    state.surface.anchor(part.name)
                case Summary():
                    self._summary(part, ref)
                case Title():
                    self._title(part)
                case Model():
                    state.model = part.name or state.model
                    state.provider = part.provider or state.provider

    def portion(self, checkpoint: bytes) -> Portion:
        portion = Portion(checkpoint, self._state.next_seq, revised=self._revised)
        numbered = [(self._grown, self._grown.seq, drafts.ANSWER)] if self._grown else []
        for run in self._runs:
            numbered += [(run, seq, draft.kind) for seq, draft in enumerate(run.drafts, run.seq)]
            portion.last_time = run.time + run.drafts[-1].delay
        # The index has no use for calls, and of the steps it wants only the latest.
        steps = [seq for _, seq, kind in numbered if kind in _STEPS][-1:]
        portion.events = [
            drafts.render(run, seq, self._load, self._agent, outputs=False)
            for run, seq, kind in numbered
            if kind not in _UNINDEXED or seq in steps
        ]
        portion.marks = [run.mark() for run in (self._grown, *self._runs) if run]
        return portion

    def _load(self, record: Record) -> Sequence[Part]:
        if record not in self._records:
            self._records[record] = self._load_earlier(record)
        return self._records[record]

    def _add(self, kind: int, refs: tuple[Ref, ...] = (), detail: object = None) -> int:
        state, runs = self._state, self._runs
        seq = state.next_seq
        if kind == drafts.ANSWER or not runs or len(runs[-1].drafts) == _RUN_LENGTH:
            runs.append(Run(seq, state.time, []))
        delay = state.time - runs[-1].time
        runs[-1].drafts.append(Draft(kind, delay, state.turn, state.step, refs, detail))
        state.next_seq += 1
        return seq

    def _enter_turn(self) -> None:
        state = self._state
        if not state.step:
            state.turn += 1
            state.step, state.asked, state.answered = 1, False, False
            self._add(drafts.TURN_START)
            self._add(drafts.STEP_START)

    def _end_turn(self, ending: Ending) -> None:
        if self._state.step:
            self._release_early()
            self._release_interjections()
            self._add(drafts.STEP_END)
            self._add(drafts.TURN_END, detail=ending.reason)
            self._state.step = 0

    def _prompt(self, prompt: Prompt, ref: Ref) -> None:
        state = self._state
        if (state.queue or state.delivered) and self._was_shown(prompt):
            return
        if state.asked or state.answered:
            self._end_turn(COMPLETED)
        self._enter_turn()
        state.asked, state.answer, state.pending_reasoning = True, None, []
        state.surface.append(
            self._add(drafts.CONTEXT if state.delegated else drafts.PROMPT, (ref,))
        )
        if state.title is None and state.delegated:
            self._title(Title(text_of(prompt.blocks), 0))
        state.title = state.title or (0, 0)

    def _was_shown(self, prompt: Prompt) -> bool:
        """Take a prompt off the queue, and return whether the queue has already delivered it."""
        state, checksum = self._state, _checksum(prompt.blocks)
        state.queue = [each for each in state.queue if each[0] != checksum]
        answered = state.delivered.pop(checksum, None)
        has_files = any(block["type"] != "text" for block in prompt.blocks)
        return answered is not None and (prompt.was_queued or not answered) and not has_files

    def _interjection(self, part: Interjection, ref: Ref) -> None:
        state = self._state
        if part.queued:
            state.queue.append((_checksum(part.blocks), ref if part.blocks else None))
            del state.queue[:-_QUEUE_LENGTH]
        else:
            self._interject(ref)

    def _change_queue(self, change: QueueChange) -> None:
        state = self._state
        if change.action == "deliver":
            for checksum, ref in state.queue:
                if ref is not None:
                    state.delivered[checksum] = False
                    self._interject(ref)
            state.delivered = dict(list(state.delivered.items())[-_QUEUE_LENGTH:])
        del state.queue[: 1 if change.action == "drop-first" else None]

    def _interject(self, ref: Ref) -> None:
        state = self._state
        state.interjections.append(ref)
        if not (state.step and state.answer) or all(state.answer.calls.values()):
            self._release_interjections()

    def _release_interjections(self) -> None:
        state = self._state
        for ref in state.interjections:
            self._aside(drafts.PROMPT, ref)
            state.title = state.title or (0, 0)
        state.interjections.clear()

    def _aside(self, kind: int, ref: Ref) -> None:
        # Only the first must open a turn. A later one would look like work in progress.
        if not self._state.turn:
            self._enter_turn()
        self._state.surface.append(self._add(kind, (ref,)))

    def _summary(self, summary: Summary, ref: Ref) -> None:
        state = self._state
        if hidden := state.surface.compact(state.next_seq, summary.kept_from):
            self._add(drafts.CONTEXT, (ref,), hidden)
        else:
            self._aside(drafts.CONTEXT, ref)

    def _title(self, title: Title) -> None:
        state = self._state
        words = " ".join(title.text[: 5 * _TITLE_CHARS].split())
        words = words[: _TITLE_CHARS if title.rank else _BRIEF_CHARS]
        new, old = (title.rank, zlib.crc32(words.encode())), state.title
        if words and (old is None or (new != old and title.rank >= max(old[0], 1))):
            state.title = new
            self._add(drafts.TITLE, detail=words)

    def _answer(self, piece: Answer, ref: Ref) -> None:
        state, answer = self._state, self._state.answer
        kinds = {block["type"] for block in piece.blocks}
        if answer and (answer.id == piece.id or self._takes_loose(answer, piece, kinds)):
            self._grow(answer, piece, ref, "text" in kinds)
        elif kinds <= {"reasoning"}:
            state.pending_reasoning.append((piece.id, ref))
            return
        else:
            answer = self._begin(piece, ref)
        for number, block in enumerate(piece.blocks):
            if block["type"] == "tool-call" and (call_id := block["id"]) not in answer.calls:
                answer.calls[call_id] = False
                self._enter_turn()
                self._add(drafts.CALL, (ref,), number)
                if call_id in state.early:
                    self._result(call_id, state.early.pop(call_id))

    def _takes_loose(self, answer: OpenAnswer, piece: Answer, kinds: set[str]) -> bool:
        """New reasoning, a result or the end of the turn shows that the model was asked again."""
        state = self._state
        asked_again = state.pending_reasoning or any(answer.calls.values()) or not state.step
        return piece.loose and "tool-call" in kinds and not asked_again

    def _begin(self, piece: Answer, ref: Ref) -> OpenAnswer:
        state = self._state
        reasoning = [held for owner, held in state.pending_reasoning if owner in ("", piece.id)]
        if not reasoning:
            self._release_early()
        self._release_interjections()
        state.delivered = dict.fromkeys(state.delivered, True)
        self._enter_turn()
        if state.answered:
            self._add(drafts.STEP_END)
            state.step += 1
            self._add(drafts.STEP_START)
        state.answered, state.pending_reasoning = True, []
        state.model, state.provider = piece.model or state.model, piece.provider or state.provider
        detail = [self._unique(piece.id), state.provider or "unknown", state.model or "unknown"]
        refs = (ref,) if piece.whole else (*reasoning, ref)
        state.surface.append(self._add(drafts.ANSWER, refs, detail))
        state.answer = OpenAnswer(piece.id, self._runs[-1], {})
        return state.answer

    def _grow(self, answer: OpenAnswer, piece: Answer, ref: Ref, has_text: bool) -> None:
        draft = answer.run.drafts[0]
        if answer.run.seq < self._first_seq:
            self._grown = answer.run
            if piece.whole:
                old = self._load(draft.refs[-1][:2])[draft.refs[-1][2]]
                has_text = isinstance(old, Answer) and text_of(old.blocks) != text_of(piece.blocks)
            self._revised |= has_text
        draft.refs = (ref,) if piece.whole else (*draft.refs, ref)

    def _unique(self, answer_id: str) -> str:
        """Made ids repeat in a fork, and some proxies give every response the same id."""
        recent, key = self._state.recent, zlib.crc32(answer_id.encode())
        recent[key] = uses = recent.pop(key, 0) + 1
        if len(recent) > _RECENT_IDS:
            del recent[next(iter(recent))]
        return answer_id if uses == 1 else f"{answer_id}-{uses}"

    def _result(self, call_id: str, ref: Ref) -> None:
        state = self._state
        calls = state.answer.calls if state.answer else {}
        if call_id not in calls and state.step and (state.answer or state.pending_reasoning):
            state.early[call_id] = ref
        elif not calls.get(call_id):
            calls[call_id] = True
            self._aside(drafts.RESULT, ref)
            if state.interjections and all(calls.values()):
                self._release_interjections()

    def _release_early(self) -> None:
        for ref in self._state.early.values():
            self._aside(drafts.RESULT, ref)
        self._state.early.clear()
