"""The old and the new way to write arguments and an environment."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gridherd.dialects.htcondor.quoting import (
    join_arguments,
    join_environment,
    split_arguments,
    split_environment,
    typed_arguments,
    typed_environment,
)

AWKWARD = st.text("ab '\"\\\t\n=;é\xa0", max_size=8)


def test_single_quotes_do_not_group_in_the_old_way():
    words = ["one", "'two", "three'", '"four"', r"back\slash", "*"]
    assert typed_arguments(r"one 'two three' \"four\" back\slash *") == (words, False)
    assert typed_environment("V1=a b; V2=\"c\";V3='d';") == {"V1": "a b", "V2": '"c"', "V3": "'d'"}


def test_the_new_way_is_read_and_written_as_htcondor_does():
    words, new = typed_arguments(r'''"one 'two three' ""four"" 'it''s' '' a'b c'd back\slash"''')
    assert (words, new) == (["one", "two three", '"four"', "it's", "", "ab cd", r"back\slash"], True)
    assert join_arguments(words) == r"""one two' 'three "four" it''''s '' ab' 'cd back\slash"""
    variables = typed_environment('''"V5=x;y=z V1='a b' V3='it''s' V4="''')
    assert join_environment(variables) == "V1=a' 'b V3=it''''s V4= V5=x;y=z"


@pytest.mark.parametrize(
    ("read", "value", "message"),
    [
        (typed_arguments, 'a "b"', 'illegal unescaped double-quote: "b"'),
        (typed_arguments, '"a \'b"', "Unbalanced quote starting here: 'b"),
        (typed_arguments, '"a" b', 'trailing characters: " b'),
        (typed_arguments, '"a', "Unterminated"),
        (typed_environment, '"A"', "Missing '=' after environment variable 'A'"),
        (typed_environment, "=1", "missing variable"),
    ],
)
def test_bad_quoting_is_named(read, value, message):
    with pytest.raises(ValueError, match=message):
        read(value)


@given(st.lists(AWKWARD, max_size=5))
def test_any_words_survive_joining(words):
    joined = join_arguments(words)
    assert split_arguments(joined, new=True) == words
    assert typed_arguments('"' + joined.replace('"', '""') + '"') == (words, True)


@given(st.dictionaries(st.text("AB_", min_size=1, max_size=3), AWKWARD, max_size=4))
def test_any_variables_survive_joining(variables):
    assert split_environment(join_environment(variables), new=True) == variables
