import pytest


@pytest.fixture
def small_batches(monkeypatch):
    """Every shape, with a third as many crops: a CPU takes a second over a whole batch."""
    from usv_obstacle_detection.training import crops, loop

    monkeypatch.setattr(crops, "SHAPES", [s._replace(batch=s.batch // 3) for s in crops.SHAPES])
    batches = loop._batches  # a worker process would import the shapes anew
    monkeypatch.setattr(loop, "_batches", lambda source, steps, _: batches(source, steps, 0))
