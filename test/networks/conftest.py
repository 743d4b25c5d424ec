import pytest


@pytest.fixture
def small_batches(monkeypatch):
    """Every shape, with a third as many crops: a CPU takes a second over a whole batch."""
    from usv_obstacle_detection.training import crops

    monkeypatch.setattr(crops, "SHAPES", [s._replace(batch=s.batch // 3) for s in crops.SHAPES])
