"""Message lists as apps hold them: short ways to write one, and strategies for any valid one."""

import itertools

from hypothesis import strategies as st

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5E"


def system(text):
    return {"role": "system", "content": text}


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def calling(*ids, name="weather", arguments='{"city":"Oslo"}'):
    function = {"name": name, "arguments": arguments}
    calls = [{"id": id, "type": "function", "function": function} for id in ids]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def tool(call_id, text):
    return {"role": "tool", "tool_call_id": call_id, "content": text}


def exchanges(*numbers):
    return [each for n in numbers for each in (user(f"question {n}"), assistant(f"answer {n}"))]


def _record(optional=None, **required):
    """Plain values stand for themselves."""

    def drawn(fields):
        return {k: v if isinstance(v, st.SearchStrategy) else st.just(v) for k, v in fields.items()}

    return st.fixed_dictionaries(drawn(required), optional=drawn(optional or {}))


# Few texts, so that lists repeat themselves as people do.
_TEXT = st.sampled_from(["", "yes", "ok", "两行\n\u2028😀", "half \ud83d", "[image]", "Summary"])
_ARGUMENTS = st.sampled_from(["{}", '{"a": 1.0, "b": [null]}', '{"a":', "[1]", ""])
_INPUT = st.sampled_from([{}, {"b": -0.0, "a": [2**70, None, True]}, {"path": "half \ud83d"}])
_CACHED = {"cache_control": {"type": "ephemeral"}}
_URL = st.sampled_from(["https://example.com/a.png", f"data:image/png;base64,{PIXEL}"])
_CALL_IDS = st.lists(st.sampled_from(["c1", "c2", "c.3", "c1~", ""]), min_size=1, max_size=3)


def _content(*parts, least=1):
    return _TEXT | st.lists(st.one_of(parts), min_size=least, max_size=3)


def _lists(head, question, step, answer):
    """Turns of a question, steps with tools, and an answer, cut off anywhere."""
    turn = st.tuples(
        st.lists(question, min_size=1, max_size=2),
        st.lists(_CALL_IDS.flatmap(step), max_size=2).map(_flat),
        st.lists(answer, max_size=2),
    )
    whole = st.tuples(st.lists(head, max_size=2), st.lists(turn.map(_flat), max_size=3).map(_flat))
    return st.builds(lambda parts, cut: _flat(parts)[: -cut or None], whole, st.integers(0, 2))


def _flat(lists):
    return list(itertools.chain.from_iterable(lists))


def _openai():
    text = _record(type="text", text=_TEXT)
    image = _record(type="image_url", image_url=_record({"detail": "low"}, url=_URL))
    audio = _record(type="input_audio", input_audio={"data": PIXEL, "format": "wav"})
    file = _record(type="file", file={"file_id": "file-1"})
    head = _record({"name": "app"}, role=st.sampled_from(["system", "developer"]), content=_TEXT)
    question = _record({"name": "ann"}, role="user", content=_content(text, image, audio, file))
    extras = {"refusal": st.none() | _TEXT, "annotations": [], "reasoning_content": _TEXT}
    said = _content(text, _record(type="refusal", refusal=_TEXT))

    def call(id):
        function = _record(type="function", id=id, function=_record(name="f", arguments=_ARGUMENTS))
        return function | _record(type="custom", id=id, custom=_record(name="sh", input=_TEXT))

    def step(ids):
        calls = st.tuples(*map(call, ids)).map(list)
        asked = _record(extras | {"content": st.none() | said}, role="assistant", tool_calls=calls)
        results = (
            _record(role="tool", tool_call_id=id, content=_content(text)) for id in ids[::-1]
        )
        return st.tuples(asked, *results)

    return _lists(head, question | head, step, _record(extras, role="assistant", content=said))


def _responses():
    text = _record(type="input_text", text=_TEXT)
    image = _record(type="input_image", image_url=_URL, detail="auto")
    given = _content(text, image, _record(type="input_file", file_id="file-1"))
    head = _record(role=st.sampled_from(["system", "developer"]), content=_content(text))
    question = _record({"type": "message"}, role="user", content=given)
    summary = st.lists(_record(type="summary_text", text=_TEXT), max_size=2)
    thought = _record({"encrypted_content": PIXEL}, type="reasoning", id="rs_1", summary=summary)
    output = st.lists(_record(type="output_text", text=_TEXT, annotations=[]), max_size=2)
    answer = st.one_of(
        _record(role="assistant", content=_TEXT),
        _record(type="message", id="msg_1", status="completed", role="assistant", content=output),
        _record(type="web_search_call", id="ws_1", status="completed", action={"type": "search"}),
        thought,
    )

    def step(ids):
        calls = (
            _record({"id": "fc"}, type="function_call", call_id=id, name="f", arguments=_ARGUMENTS)
            | _record(type="custom_tool_call", call_id=id, name="sh", input=_TEXT)
            | _record(type="computer_call", call_id=id, action={"type": "screenshot"})
            for id in ids
        )
        outputs = (
            _record(type="function_call_output", call_id=id, output=given)
            | _record(type="computer_call_output", call_id=id, output={"type": "screenshot"})
            for id in ids
        )
        return st.tuples(thought, *calls, *outputs)

    return _lists(head, question | _record(type="item_reference", id="msg_0"), step, answer)


def _anthropic():
    text = _record(_CACHED, type="text", text=_TEXT)
    inline = {"type": "base64", "media_type": "image/png", "data": PIXEL}
    sources = [inline, {"type": "url", "url": "https://example.com/a.png"}]
    image = _record(type="image", source=st.sampled_from(sources))
    document = _record(type="document", source=inline | {"media_type": "application/pdf"})
    thought = _record(type="thinking", thinking=_TEXT, signature=PIXEL)
    thought |= _record(type="redacted_thinking", data=PIXEL)
    search = _record(type="server_tool_use", id="s1", name="web_search", input=_INPUT)
    question = _record(role="user", content=_content(text, image, document))

    def message(role, *lists):
        return _record(role=role, content=st.tuples(*lists).map(_flat))

    def step(ids):
        calls = (_record(type="tool_use", id=id, name="f", input=_INPUT) for id in ids)
        more = _CACHED | {"content": _content(text, image, least=0), "is_error": st.booleans()}
        results = (_record(more, type="tool_result", tool_use_id=id) for id in ids)
        return st.tuples(
            message("assistant", st.lists(thought | text, max_size=2), st.tuples(*calls)),
            message("user", st.tuples(*results), st.lists(text | image, max_size=2)),
        )

    answer = _record(role="assistant", content=_content(text, thought, search, least=0))
    return _lists(question, question, step, answer)


VALID_LISTS = {"openai": _openai(), "openai-responses": _responses(), "anthropic": _anthropic()}
