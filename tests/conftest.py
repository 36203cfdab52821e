import os

import pytest

# Test processes run side by side, a core each.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session", autouse=True)
def _never_the_users_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DEPOOL_STATS_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty feature cache for one test."""
    from depool_stats.features.cache import Cache

    monkeypatch.setenv("DEPOOL_STATS_CACHE", str(tmp_path / "cache"))
    return Cache()
