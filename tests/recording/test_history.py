from copy import deepcopy

from botrail_usd.recording.history import History


def test_a_history_and_its_copy_go_their_own_ways():
    first = History()
    first.append(1)
    second = deepcopy(first)
    first.append(2)
    second.append(3)
    third = deepcopy(second)
    second.clear()
    assert [list(first), list(second), list(third)] == [[1, 2], [], [1, 3]]
    assert [len(first), len(second), len(third)] == [2, 0, 2]


def test_a_history_may_be_copied_after_every_entry():
    history = History()
    for entry in range(20_000):
        history.append(entry)
        history = deepcopy(history)
    assert list(history) == list(range(20_000))
