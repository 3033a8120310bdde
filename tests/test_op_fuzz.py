from tests.random_ops import attempt


def test_random_ops_give_a_result_or_a_clear_error():
    accepted = sum(map(attempt, range(2500)))
    assert 250 < accepted < 2250
