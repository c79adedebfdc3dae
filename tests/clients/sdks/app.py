"""An app on each API, plain and streamed. It records each step, and sends the history back."""

import anthropic
import openai

import afterword

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
gpt, claude = openai.OpenAI(), anthropic.Anthropic()


def chat(messages, streamed):
    tools = [{"type": "function", "function": {"name": "weather", "parameters": SCHEMA}}]
    request = {"model": "mock", "messages": messages, "tools": tools}
    if streamed:
        with gpt.chat.completions.stream(**request) as stream:
            answer = stream.get_final_completion().choices[0].message
    else:
        answer = gpt.chat.completions.create(**request).choices[0].message
    calls = answer.tool_calls or []
    return tools, [
        answer,
        *({"role": "tool", "tool_call_id": c.id, "content": "rain"} for c in calls),
    ]


def responses(items, streamed):
    tools = [{"type": "function", "name": "weather", "parameters": SCHEMA}]
    request = {"model": "mock", "input": items, "tools": tools}
    if streamed:
        with gpt.responses.stream(**request) as stream:
            output = stream.get_final_response().output
    else:
        output = gpt.responses.create(**request).output
    result = {"type": "function_call_output", "output": "rain"}
    calls = [item for item in output if item.type == "function_call"]
    return tools, [*output, *(result | {"call_id": call.call_id} for call in calls)]


def messages(history, streamed):
    tools = [{"name": "weather", "input_schema": SCHEMA}]
    request = {"model": "mock", "max_tokens": 100, "messages": history, "tools": tools}
    if streamed:
        with claude.messages.stream(**request) as stream:
            answer = stream.get_final_message()
    else:
        answer = claude.messages.create(**request)
    result = {"type": "tool_result", "content": "rain"}
    results = [result | {"tool_use_id": b.id} for b in answer.content if b.type == "tool_use"]
    if not results:
        return tools, [answer]
    said = {"role": "assistant", "content": answer.content}
    return tools, [said, {"role": "user", "content": results}]


with afterword.Client() as client:
    for format, step in {
        "openai": chat,
        "openai-responses": responses,
        "anthropic": messages,
    }.items():
        for streamed in (False, True):
            session, held = (
                f"{format} {streamed}".lower(),
                [{"role": "user", "content": "Weather?"}],
            )
            for _ in range(2):
                tools, more = step(held, streamed)
                held += more
                options = {"format": format, "model": "mock", "tools": tools}
                saved = client.record(session, held, **options, system=anthropic.omit)
            client.rate(saved.session_id, saved.message_ids[-1], "positive")
            step([*client.history(session, format).messages, held[0]], streamed)
