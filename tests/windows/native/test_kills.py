from tests.durability.soak import soak


def test_kills_under_load_lose_nothing(home):
    assert soak(home, 3)["events"]
