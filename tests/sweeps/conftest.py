import pytest

from tests.sweeps.small import ready_corpus


@pytest.fixture
def corpus(tmp_path, cache):
    return ready_corpus(tmp_path / "corpus")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"
