from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from gridherd.dialects.gridengine.ranges import format_tasks, parse_range
from gridherd.model.tasks import NO_COUNTS, TaskRange, TaskSet

numbers = st.sets(st.integers(1, 30))
ranges = st.builds(
    lambda first, length, step: TaskRange(first, first + length, step),
    st.integers(1, 12),
    st.integers(0, 30),
    st.integers(1, 6),
)


def as_tasks(members, step=1):
    return TaskSet.of((member, member + step) for member in sorted(members))


def members(array):
    return set(range(array.first, array.last + 1, array.step))


@given(numbers, numbers)
def test_task_sets_behave_as_sets(left, right):
    assert as_tasks(left) | as_tasks(right) == as_tasks(left | right)
    assert as_tasks(left) - as_tasks(right) == as_tasks(left - right)
    assert as_tasks(left) & as_tasks(right) == as_tasks(left & right)
    assert {number for number in range(33) if number in as_tasks(left)} == left


@given(ranges, ranges)
def test_selecting_gives_the_tasks_in_both_ranges(array, wanted):
    selected = array.select(wanted)
    assert list(array.each(selected)) == sorted(members(array) & members(wanted))
    assert array.count(selected) == len(members(array) & members(wanted))


@given(ranges, st.integers(1, 6), numbers)
def test_tasks_of_arrays_with_different_steps_match_where_they_overlap(array, step, chosen):
    other = TaskRange(array.first, array.last, step)
    unfinished = members(other) & chosen
    found = array.overlapping(as_tasks(unfinished, step)) & array.everything()
    expected = {a for a in members(array) if any(a < b + step and b < a + array.step for b in unfinished)}
    assert set(array.each(found)) == expected


@given(ranges, numbers)
def test_printed_tasks_parse_to_the_same_tasks(array, chosen):
    expected = members(array) & chosen
    text = format_tasks(array, as_tasks(expected, array.step))
    assert {task for part in text.split(",") if part for task in members(parse_range(part))} == expected


@given(st.lists(st.integers(1, 5)))
def test_a_tally_counts_each_task(events):
    tally = NO_COUNTS
    for task in events:
        tally = tally.plus_one(as_tasks({task}))
    assert {task: tally[task] for task in range(1, 6) if tally[task]} == Counter(events)


def test_tasks_print_as_grid_engine_prints_them():
    assert format_tasks(TaskRange(1, 6), as_tasks({1, 4, 5, 6})) == "1,4-6:1"
    assert format_tasks(TaskRange(1, 4, 2), as_tasks({1, 3}, 2)) == "1,3"
