"""An invented home with something for every view. It is also what the README's picture shows."""

import json
import random
import time

from tests.support import agents, logs

HOUR = 3_600_000
SHOP, DOCS, INFRA = "/home/dev/shop", "/home/dev/handbook", "/home/dev/infra"
FEATURED = "checkout-totals"

ANSWER = """\
The total was rounded **once for each line**, so small errors added up. It is now rounded once:

```python
def total(lines: list[Line], rate: Decimal) -> Decimal:
    net = sum(line.price * line.count for line in lines)
    return (net * (1 + rate)).quantize(CENT)  # once, at the end
```

| Basket | Before | After |
|---|--:|--:|
| 3 × €0.99 | €3.54 | €3.53 |
| 12 × €1.25 | €17.88 | €17.85 |
"""
TALKS = [
    (SHOP, "Add a retry to the payment webhook", "It now retries three times, backing off."),
    (DOCS, "把安装指南翻译成中文", "已完成翻译，并保留了所有命令的原文。"),
    (INFRA, "Why does the nightly backup time out?", "The `pg_dump` waits on a migration's lock."),
    (SHOP, "Rename the cart module", "Renamed `basket` to `cart` in 14 files."),
    (INFRA, "Cut the CI time in half", "Caching the wheels takes it from 11 to 5 minutes."),
    (DOCS, "Write the release notes for 2.4", "Here is a draft, grouped by feature."),
    (SHOP, "Find the slow query on the orders page", "`orders.customer_id` has no index."),
    (SHOP, "Make the address form accessible", "Each field now has a label and an error text."),
    (INFRA, "Rotate the staging certificates", "They are renewed until March."),
]
COMPLAINTS = [
    ("instruction-following", "Did not run the tests before finishing"),
    ("task-result", "Changed files that I had not asked about"),
]

# What a person typed, the rule that a model finds in it, and the rule's check.
RULES = [
    (
        "Please don't commit unless I ask you to.",
        "Don't commit unless I ask.",
        {"command": ["git commit"]},
    ),
    (
        "Stop using any in the checkout code, give it a real type",
        "Don't use the type any.",
        {"adds": [r": any\b"], "path": ["*.ts"]},
    ),
    ("Error messages should always say what to do next", "Say in an error what to do next.", None),
]


def call(id, name, **arguments):
    return {"type": "tool-call", "id": id, "name": name, "arguments": json.dumps(arguments)}


def result(words, call_id, failed=False):
    event = logs.tool_result(words, f"r-{call_id}", call_id)
    event["data"]["message"]["content"][0]["isError"] = failed
    return event


def turn_of(number, *messages, reason=None):
    events = logs.turn(number)
    if reason:
        events[-1]["data"]["reason"] = reason
    return [*events[:2], *messages, *events[-2:]]


def featured():
    old = "    return sum(round(taxed(line), 2) for line in lines)"
    new = "    net = sum(line.price * line.count for line in lines)\n    return to_cents(net)"
    calls = [
        (call("c1", "bash", command="pytest tests/test_totals.py -q"), "1 failed, 11 passed", True),
        (call("c2", "read", file_path=f"{SHOP}/cart/totals.py"), old, False),
        (
            call("c3", "edit", file_path=f"{SHOP}/cart/totals.py", old_string=old, new_string=new),
            "Done",
            False,
        ),
    ]
    steps = [
        event
        for block, output, failed in calls
        for event in (
            logs.answer([block], f"s-{block['id']}", model="sage-2"),
            result(output, block["id"], failed),
        )
    ]
    asked = logs.question("Some checkout totals are a cent off. Find out why and fix it.", "q1")
    return turn_of(1, asked, *steps, logs.answer(ANSWER, "a1", model="sage-2"))


def run_tool(claude, name, *, output="Done", failed=False, **arguments):
    """Write a tool call and its result to a Claude Code transcript."""
    call_id = f"call-{claude.id}-{claude.count}"
    use = {"type": "tool_use", "id": call_id, "name": name, "input": arguments}
    claude.piece(claude.next_id("msg_"), use, "tool_use")
    answer = {"type": "tool_result", "tool_use_id": call_id, "content": output}
    claude.user([answer | {"is_error": failed}])


def run_checked(rpc, claude, name, **arguments):
    """Ask the daemon about a call as the hook does, and write it. Return why it was stopped."""
    where = {"sessionId": claude.id, "cwd": claude.cwd, "agent": claude.agent}
    call_id = f"call-{claude.id}-{claude.count}"
    reason = rpc.call("hook.tool", **where, tool=name, input=arguments, callId=call_id).get("block")
    run_tool(claude, name, output=reason or "Done", failed=bool(reason), **arguments)
    return reason


def suggest(rpc, user_home):
    """Make three suggestions, as `afterword learn` would."""
    started = int(time.time() * 1000) - 30 * HOUR
    claude = agents.ClaudeCode(user_home, cwd=SHOP, started=started)
    for typed, _, _ in RULES:
        claude.ask(typed)
        run_tool(claude, "Bash", command="git commit -am 'Tidy the basket'")
        claude.answer("Understood.")
    rpc.call("daemon.attach", path=str(claude.folder))
    rpc.session_ids()
    rules = [{"text": text, "quotes": [typed], "check": check} for typed, text, check in RULES]
    read = rpc.call("learn.prepare", cwd=SHOP)["itemIds"]
    rpc.call("learn.submit", cwd=SHOP, reply=json.dumps({"lessons": rules}), itemIds=read)


def fill(rpc):
    now, chance = int(time.time() * 1000), random.Random(7)

    def create(session_id, hours_ago, events, **header):
        moment = now - int(hours_ago * HOUR)
        timed = [event | {"time": moment} for event in events]
        rpc.create(session_id, timed, createdAt=moment, **header)

    for index, (cwd, asked, answered) in enumerate(TALKS):
        session_id, model = f"talk-{index}", chance.choice(["sage-2", "quick-1"])
        create(session_id, 0.5 + 2 * index**2, logs.turn(1, asked, answered, model=model), cwd=cwd)
        if index % 3 == 1:
            rpc.rate(session_id, "a1", "positive")
        elif index % 3 == 2:
            category, note = COMPLAINTS[index // 8]
            rpc.rate(session_id, "a1", category=category, note=note)
    helper = logs.turn(1, "List every caller of total()", "There are three.", model="quick-1")
    create("helper", 0.2, helper, cwd=SHOP, parentSession=FEATURED, origin="subagent")
    create(FEATURED, 0.1, featured(), cwd=SHOP)
    note = "Right fix, but the tests were not run again"
    rpc.rate(FEATURED, "a1", category="instruction-following", note=note)
    rpc.call("feedback.record", sessionId=FEATURED, text="A good case for the rounding test suite.")
    rpc.call("lesson.add", text="Keep money in Decimal, never in float.", cwd=SHOP)
