"""Rows for TRL's trainers, each format a generator that holds one conversation at a time."""

import itertools
from collections import defaultdict
from collections.abc import Iterator

from afterword_cli.export.contexts import answer_key, context_key, without_digest
from afterword_cli.export.reading import Example, Export
from afterword_common.chat import templates
from afterword_schemas.base import Json
from afterword_schemas.feedback import Entry


def kto(export: Export) -> Iterator[Json]:
    """Yield a labelled row for each rated answer."""
    for example in export.examples():
        label = example.entry.rating == "positive"
        row = {"prompt": example.prompt, "completion": example.completion, "label": label}
        yield row | _tools(export, example) | _ids(export, example.entry)


def sft(export: Export) -> Iterator[Json]:
    """Yield a row for each thumbs-up and each corrected answer."""
    for example in export.examples(lambda entry: entry.rating == "positive" or entry.better):
        row = {"prompt": example.prompt, "completion": example.correction or example.completion}
        yield row | _tools(export, example) | _ids(export, example.entry)


def dpo(export: Export) -> Iterator[Json]:
    """Yield preference pairs. Contexts are matched by hash, and only paired ones are read again."""
    contexts: dict[bytes, list[tuple[Entry, bytes]]] = defaultdict(list)
    corrected: dict[tuple[bytes, bytes], set[bytes]] = defaultdict(set)
    for example in export.examples():
        context = context_key(example.request, example.context)
        answer = answer_key(example.completion)
        contexts[context].append((example.entry, answer))
        if example.correction and (better := answer_key(example.correction)) != answer:
            if better not in corrected[context, answer]:
                yield _pair(export, example._replace(completion=example.correction), example)
            corrected[context, answer].add(better)
    for context, rated in contexts.items():
        ups = {answer: entry for entry, answer in rated if entry.rating == "positive"}
        downs = {answer: entry for entry, answer in rated if entry.rating == "negative"}
        for entry, answer in rated:
            partners = downs if entry.rating == "positive" else ups
            export.unpaired += not (partners.keys() - {answer} or corrected[context, answer])
        for up, down in itertools.product(ups, downs):
            is_new = up != down and up not in corrected[context, down]
            chosen = export.example(ups[up]) if is_new else None
            if chosen and (rejected := export.example(downs[down])):
                yield _pair(export, chosen, rejected)


def _pair(export: Export, chosen: Example, rejected: Example) -> Json:
    """Build a DPO row. Its prompt has no digest, so a model learns to answer well without one."""
    prompt = without_digest(chosen.request, chosen.context)
    row = {"prompt": prompt, "chosen": chosen.completion, "rejected": rejected.completion}
    ids = _ids(export, chosen.entry, "chosen") | _ids(export, rejected.entry, "rejected")
    return row | _tools(export, chosen) | ids


def _tools(export: Export, example: Example) -> Json:
    return {"tools": templates.tool_schemas(example.request)} if export.with_tools else {}


def _ids(export: Export, entry: Entry, side: str = "") -> Json:
    names = (f"{side}SessionId", f"{side}MessageId") if side else ("sessionId", "messageId")
    ids = dict(zip(names, (entry.session_id, entry.message_id), strict=True))
    return ids if export.with_ids else {}
