"""Recognising a digest inside what a host has stored."""

import pytest

from afterword_common import digests

LINES = ['📌 "Use <pnpm>, \\"always\\"."', '👎 "Done." | Other | note: "it was not"']
DIGEST = (
    f"[User feedback] The user asks you to keep to these lessons:\n{LINES[0]}\n"
    f"[用户反馈] 用户对以下回答给出了差评：\n{LINES[1]}"
)


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        (DIGEST, ""),
        (f"Why?\n\n{DIGEST}\n", "Why?"),
        (f"{DIGEST}\nWhy?".replace("\n", "\r\n"), "Why?"),
        (f"<context>{DIGEST}</context>", "<context>\n\n</context>"),
    ],
)
def test_it_is_found_wherever_a_host_put_it(text, rest):
    assert digests.without_digests(text) == rest
    assert digests.item_lines(text) == LINES


def test_talk_of_feedback_is_no_digest():
    text = " [User feedback] is a tag:\nsee 👎 above "
    assert digests.without_digests(text) == text and not digests.find_digests(text)
