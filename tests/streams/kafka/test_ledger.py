from hypothesis import given
from hypothesis import strategies as st

from streams.kafka.worker.ledger import Commit, Ledger


@given(st.permutations(range(8)))
def test_a_commit_never_passes_a_record_that_is_not_done(order):
    ledger, undone = Ledger(Commit(0, 1.0, 0)), set(order)
    for offset in range(8):
        ledger.hold(offset)
    ledger.position = 8
    for offset in order:
        assert ledger.commit().offset == min(undone)
        ledger.release(offset)
        undone.remove(offset)
    assert ledger.commit().offset == 8


def test_during_a_replay_a_commit_keeps_the_time_of_the_first_reading():
    ledger = Ledger(Commit(10, 1.0, 20))
    ledger.hold(12)
    ledger.position = 25
    assert ledger.commit() == Commit.parse(12, ledger.commit().note) == Commit(12, 1.0, 25)
    ledger.release(12)
    assert ledger.commit().since > 1


def test_an_offset_that_an_operator_set_has_no_time():
    assert Commit.parse(5, "") == Commit.parse(5, "moved by hand") == Commit(5, None, 5)
