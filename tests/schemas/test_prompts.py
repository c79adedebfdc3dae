import pytest

from afterword_common.prompts import parse_rating


@pytest.mark.parametrize(
    ("typed", "parsed"),
    [
        ("-1: too long", ("negative", "too long")),
        ("+1:", ("positive", None)),
        ("+1:  \r\n", ("positive", None)),
        ("-1:no blank", ("negative", "no blank")),
        ("-1：太长了", ("negative", "太长了")),
        ("\u3000－１：\u3000太长了", ("negative", "太长了")),
        ("\ufeff \n\t-1: first\n\nsecond: +1:\n", ("negative", "first\n\nsecond: +1:")),
    ],
)
def test_a_rating_is_read_however_it_was_typed(typed, parsed):
    assert parse_rating(typed) == parsed


@pytest.mark.parametrize(
    "typed", ["", "+1", "-1", "-1 is returned here", "-10: cold", "1: first", "a[-1:]", "--1: x"]
)
def test_any_other_prompt_is_for_the_model(typed):
    assert parse_rating(typed) is None
