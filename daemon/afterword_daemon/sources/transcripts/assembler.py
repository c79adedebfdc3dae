"""Numbers a conversation's parts as turns, steps and events. No I/O.

The events depend on the parts alone, never on where a read paused: everything that the assembler
remembers is in `AssemblyState`, which goes into the checkpoint.

Only the latest answer can change once it has a seq. It grows when the agent writes another piece.
"""

import zlib
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

from msgspec import Struct, field

from afterword_daemon.sources.protocol import Portion
from afterword_daemon.sources.transcripts.content import text_of
from afterword_daemon.sources.transcripts.events import (
    ANSWER,
    CALL,
    CONTEXT,
    PROMPT,
    RESULT,
    STEP_END,
    STEP_START,
    TITLE,
    TURN_END,
    TURN_START,
    EventSpec,
    Loader,
    Location,
    Ref,
    build_event,
    make_mark,
)
from afterword_daemon.sources.transcripts.parts import (
    COMPLETED,
    Anchor,
    Answer,
    Context,
    Ending,
    Inherited,
    Interjection,
    Model,
    Part,
    Prompt,
    QueueChange,
    Result,
    Summary,
    Title,
)
from afterword_schemas.base import Json

# A longer locator would overflow its page in the index, and waste most of another.
_EVENTS_PER_MARK = 8
_RECENT_IDS = 32
_QUEUE_LENGTH = 32
_TITLE_CHARS, _FALLBACK_TITLE_CHARS = 200, 80
# Agents keep about the last 20,000 tokens beside a summary. If that is more anchors than this, the
# model's view starts at the oldest anchor that is remembered.
_ANCHORS = 192


class ModelView(Struct, array_like=True):
    """As much of what the model sees as it takes to say which messages a compaction hides."""

    first: int | None = None
    last: int | None = None
    """The seqs of the messages at its ends."""
    oldest: int = 0
    """No message but the first, which may be a summary, has a lower seq."""
    anchors: list[tuple[int, int | None]] = []
    """The checksum of each recent anchor's name, and the seq of the message before the anchor."""

    def add_anchor(self, name: str) -> None:
        self.anchors.append((zlib.crc32(name.encode()), self.last))
        del self.anchors[:-_ANCHORS]

    def compact(self, seq: int, kept_from: str | None) -> tuple[int, int, int] | None:
        """Replace all before an anchor by `seq`. Return `first`, the last hidden, and `oldest`."""
        kept = [] if kept_from is None else self._anchors_from(zlib.crc32(kept_from.encode()))
        end = kept[0][1] if kept else self.last
        if self.first is None or end is None:
            return None
        hidden = self.first, end, self.oldest
        if end != self.first:
            self.oldest = end + 1
        self.first = seq
        self.last = seq if end == self.last else self.last
        self.anchors = [(name, seq if before == end else before) for name, before in kept]
        return hidden

    def _anchors_from(self, wanted: int) -> list[tuple[int, int | None]]:
        for number in reversed(range(len(self.anchors))):
            if self.anchors[number][0] == wanted:
                return self.anchors[number:]
        return self.anchors if len(self.anchors) == _ANCHORS else []


class OpenAnswer(Struct, array_like=True, gc=False):
    """The latest answer, which may still grow."""

    id: str
    seq: int
    spec: EventSpec
    calls: dict[str, bool]
    """Whether each of its calls has had its result."""


class AssemblyState(Struct, array_like=True):
    """What the assembler remembers between portions."""

    started: int
    is_subagent: bool
    """A subagent's prompts come from a model, so they are context."""
    view: ModelView = field(default_factory=ModelView)
    elapsed: int = 0
    next_seq: int = 0
    first_own_seq: int | None = 0
    """None while a parent's history is being copied."""
    turn: int = 0
    step: int = 0
    """0 between turns."""
    has_prompt: bool = False
    has_answer: bool = False
    """Both are about the current turn."""
    model: str | None = None
    provider: str | None = None
    title: tuple[int, int] | None = None
    """The rank and checksum of the title so far."""
    answer: OpenAnswer | None = None
    pending_reasoning: list[tuple[str, Ref]] = []
    """Reasoning, with its answer's id, that waits for the answer's first text or call."""
    early_results: dict[str, Ref] = {}
    """Results, by call id, that were written before their calls."""
    id_counts: dict[int, int] = {}
    """How often each of the latest answer ids was used, by checksum."""
    queue: list[tuple[int, Ref | None]] = []
    """Queued interjections, each with the checksum of its text. One with no blocks has no ref."""
    delivered: dict[int, int] = {}
    """The checksums of those that left the queue, each with the seq at which it did."""
    interjections: list[Ref] = []
    """Those that wait for the results of the open answer's calls."""


class _Parts(dict[Ref, Part]):
    """A portion's parts. One that an earlier portion read is loaded when it is asked for."""

    def __init__(self, load: Loader) -> None:
        self._load = load

    def __missing__(self, ref: Ref) -> Part:
        return self._load(ref[0])[ref[1]]


class EventAssembler:
    """Assembles one portion, and updates `state` as it goes."""

    def __init__(self, state: AssemblyState, agent: str, load: Loader) -> None:
        self._state = state
        self._agent = agent
        self._first_seq = state.next_seq
        self._specs: list[EventSpec] = []
        self._parts = _Parts(load)
        self._grown: OpenAnswer | None = None
        """An earlier portion's answer, if this portion adds to it."""

    def add_record(
        self, location: Location, time: int | None, parts: Sequence[Part | None]
    ) -> None:
        """Add a record's parts. None stands for a part that is left out."""
        if time is not None:
            self._state.elapsed = time - self._state.started
        if parts and isinstance(boundary := parts[-1], Inherited):
            self._set_inherited(boundary)
            parts = parts[:-1]
        for number, part in enumerate(parts):
            if part is not None:
                ref = location, number
                self._parts[ref] = part
                _HANDLERS[type(part)](self, part, ref)

    def portion(self, checkpoint: bytes) -> Portion:
        """Return the events and marks of everything that was added."""
        state, specs, first = self._state, self._specs, self._first_seq
        portion = Portion(checkpoint, state.next_seq)
        own = state.first_own_seq
        portion.first_own_seq = state.next_seq if own is None else own
        if specs:
            portion.last_time = state.started + specs[-1].elapsed
        # The index needs no `tool/call`, and of the steps only the latest.
        indexed = [(seq, spec) for seq, spec in enumerate(specs, first) if spec.kind > CALL]
        for number in reversed(range(len(specs))):
            if specs[number].kind < CALL:
                indexed.append((first + number, specs[number]))
                indexed.sort()
                break
        if grown := self._grown:
            indexed.insert(0, (grown.seq, grown.spec))
            portion.marks.append(make_mark(grown.seq, state.started, [grown.spec]))
        part_of, started, agent = self._parts.__getitem__, state.started, self._agent
        portion.events = [
            build_event(spec, seq, started, [*map(part_of, spec.refs)], agent, False)
            for seq, spec in indexed
        ]
        cuts = {*range(first, state.next_seq, _EVENTS_PER_MARK), state.next_seq}
        if state.answer and state.answer.seq >= first:
            # The open answer has a mark of its own, which is replaced when the answer grows.
            cuts |= {state.answer.seq, state.answer.seq + 1}
        for start, stop in pairwise(sorted(cuts)):
            portion.marks.append(
                make_mark(start, state.started, specs[start - first : stop - first])
            )
        return portion

    # Events and turns

    def _add_event(self, kind: int, refs: tuple[Ref, ...] = (), detail: object = None) -> None:
        state = self._state
        self._specs.append(EventSpec(kind, state.elapsed, state.turn, state.step, refs, detail))
        state.next_seq += 1

    def _add_message(self, kind: int, refs: tuple[Ref, ...], detail: object = None) -> None:
        """Add a message. Only the first opens a turn: a later one would look like ongoing work."""
        state, view = self._state, self._state.view
        if not state.turn:
            self._start_turn()
        if view.first is None:
            view.first = view.oldest = state.next_seq
        view.last = state.next_seq
        self._add_event(kind, refs, detail)

    def _start_turn(self) -> None:
        state = self._state
        state.turn += 1
        state.step, state.has_prompt, state.has_answer = 1, False, False
        self._add_event(TURN_START)
        self._add_event(STEP_START)

    def _end_turn(self, ending: Ending, _: Ref | None = None) -> None:
        if self._state.step:
            self._flush_early_results()
            self._flush_interjections()
            self._add_event(STEP_END)
            self._add_event(TURN_END, detail=ending.reason)
            self._state.step = 0

    # What people type

    def _add_prompt(self, prompt: Prompt, ref: Ref) -> None:
        state = self._state
        if (state.queue or state.delivered) and self._was_delivered(prompt):
            return
        if state.has_prompt or state.has_answer:
            self._end_turn(COMPLETED)
        if not state.step:
            self._start_turn()
        state.has_prompt, state.answer, state.pending_reasoning = True, None, []
        self._add_message(CONTEXT if state.is_subagent else PROMPT, (ref,))
        if state.title is None and state.is_subagent:
            self._set_title(Title(text_of(prompt.blocks), 0), ref)
        if state.first_own_seq is not None:
            state.title = state.title or (0, 0)

    def _was_delivered(self, prompt: Prompt) -> bool:
        """Take a prompt off the queue, and return whether the queue has already delivered it."""
        state, checksum = self._state, _checksum(prompt.blocks)
        state.queue = [each for each in state.queue if each[0] != checksum]
        if (delivered_at := state.delivered.pop(checksum, None)) is None:
            return False
        # After an answer, the same words were typed again, unless the agent says they were queued.
        is_same = prompt.was_queued or not state.answer or state.answer.seq < delivered_at
        return is_same and all(block["type"] == "text" for block in prompt.blocks)

    def _add_interjection(self, part: Interjection, ref: Ref) -> None:
        state = self._state
        if part.queued:
            state.queue.append((_checksum(part.blocks), ref if part.blocks else None))
            del state.queue[:-_QUEUE_LENGTH]
        else:
            state.interjections.append(ref)
            self._flush_interjections_if_idle()

    def _change_queue(self, change: QueueChange, _: Ref) -> None:
        state = self._state
        if change.action == "deliver":
            for checksum, ref in state.queue:
                if ref is not None:
                    state.delivered[checksum] = state.next_seq
                    state.interjections.append(ref)
            state.delivered = dict(list(state.delivered.items())[-_QUEUE_LENGTH:])
            self._flush_interjections_if_idle()
        del state.queue[: 1 if change.action == "drop-first" else None]

    def _flush_interjections_if_idle(self) -> None:
        """Add the waiting interjections, unless that would part a call from its result."""
        state = self._state
        if not (state.step and state.answer) or all(state.answer.calls.values()):
            self._flush_interjections()

    def _flush_interjections(self) -> None:
        state = self._state
        for ref in state.interjections:
            self._add_message(PROMPT, (ref,))
            state.title = state.title or (0, 0)
        state.interjections.clear()

    # Answers and tools

    def _add_answer(self, piece: Answer, ref: Ref) -> None:
        state, answer = self._state, self._state.answer
        if answer and (
            answer.id == piece.id
            or piece.is_nested
            or (piece.joins_any and not self._is_done(answer))
        ):
            if answer.seq < self._first_seq:
                self._grown = answer
            answer.spec.refs = (ref,) if piece.replaces else (*answer.spec.refs, ref)
        else:
            for block in piece.blocks:
                if block["type"] != "reasoning":
                    break
            else:
                state.pending_reasoning.append((piece.id, ref))
                return
            answer = self._start_answer(piece, ref)
        for number, block in enumerate(piece.blocks):
            if block["type"] == "tool-call" and (call_id := block["id"]) not in answer.calls:
                answer.calls[call_id] = False
                if not state.step:
                    self._start_turn()
                self._add_event(CALL, (ref,), number)
                if call_id in state.early_results:
                    answer.calls[call_id] = True
                    self._add_message(RESULT, (state.early_results.pop(call_id),))

    def _is_done(self, answer: OpenAnswer) -> bool:
        """Return whether reasoning, a result or a turn's end shows that the model ran again."""
        state = self._state
        return bool(state.pending_reasoning) or any(answer.calls.values()) or not state.step

    def _start_answer(self, piece: Answer, ref: Ref) -> OpenAnswer:
        state = self._state
        refs: tuple[Ref, ...] = (ref,)
        if state.pending_reasoning:
            refs = (*[held for key, held in state.pending_reasoning if key in ("", piece.id)], ref)
            state.pending_reasoning = []
        if state.early_results and len(refs) == 1:
            self._flush_early_results()
        if state.interjections:
            self._flush_interjections()
        if not state.step:
            self._start_turn()
        elif state.has_answer:
            self._add_event(STEP_END)
            state.step += 1
            self._add_event(STEP_START)
        state.has_answer = True
        state.model, state.provider = piece.model or state.model, piece.provider or state.provider
        detail = self._unique_id(piece.id), state.provider or "unknown", state.model or "unknown"
        self._add_message(ANSWER, (ref,) if piece.replaces else refs, detail)
        state.answer = OpenAnswer(piece.id, state.next_seq - 1, self._specs[-1], {})
        return state.answer

    def _unique_id(self, answer_id: str) -> str:
        """Add a suffix to a repeated id, as when a proxy gives every response the same id."""
        counts, key = self._state.id_counts, zlib.crc32(answer_id.encode())
        counts[key] = count = counts.pop(key, 0) + 1
        if len(counts) > _RECENT_IDS:
            del counts[next(iter(counts))]
        return answer_id if count == 1 else f"{answer_id}-{count}"

    def _add_result(self, result: Result, ref: Ref) -> None:
        state, call_id = self._state, result.call_id
        calls = state.answer.calls if state.answer else {}
        if call_id not in calls and state.step and (state.answer or state.pending_reasoning):
            state.early_results[call_id] = ref
        elif not calls.get(call_id):
            calls[call_id] = True
            self._add_message(RESULT, (ref,))
            if state.interjections:
                self._flush_interjections_if_idle()

    def _flush_early_results(self) -> None:
        for ref in self._state.early_results.values():
            self._add_message(RESULT, (ref,))
        self._state.early_results.clear()

    # Everything else

    def _add_context(self, _: Context, ref: Ref) -> None:
        self._add_message(CONTEXT, (ref,))

    def _add_summary(self, summary: Summary, ref: Ref) -> None:
        state = self._state
        if hidden := state.view.compact(state.next_seq, summary.kept_from):
            self._add_event(CONTEXT, (ref,), hidden)
        else:
            self._add_message(CONTEXT, (ref,))

    def _add_anchor(self, anchor: Anchor, _: Ref) -> None:
        self._state.view.add_anchor(anchor.name)

    def _set_title(self, title: Title, _: Ref) -> None:
        state = self._state
        words = " ".join(title.text[: 5 * _TITLE_CHARS].split())
        limit = _TITLE_CHARS if title.rank else _FALLBACK_TITLE_CHARS
        words = words if len(words) <= limit else f"{words[: limit - 1].rstrip()}…"
        new, old = (title.rank, zlib.crc32(words.encode())), state.title
        is_better = old is None or (new != old and title.rank >= max(old[0], 1))
        if words and is_better and state.first_own_seq is not None:
            state.title = new
            self._add_event(TITLE, detail=words)

    def _set_model(self, model: Model, _: Ref) -> None:
        state = self._state
        state.model, state.provider = model.name or state.model, model.provider or state.provider

    def _set_inherited(self, inherited: Inherited) -> None:
        if not inherited.starts:
            self._end_turn(COMPLETED)
        self._state.first_own_seq = None if inherited.starts else self._state.next_seq


_HANDLERS: dict[type, Callable[[EventAssembler, Any, Ref], None]] = {
    Prompt: EventAssembler._add_prompt,
    Interjection: EventAssembler._add_interjection,
    QueueChange: EventAssembler._change_queue,
    Context: EventAssembler._add_context,
    Answer: EventAssembler._add_answer,
    Result: EventAssembler._add_result,
    Summary: EventAssembler._add_summary,
    Anchor: EventAssembler._add_anchor,
    Title: EventAssembler._set_title,
    Model: EventAssembler._set_model,
    Ending: EventAssembler._end_turn,
}


def _checksum(blocks: list[Json]) -> int:
    return zlib.crc32(text_of(blocks).strip().encode())
