import pytest

from depool_stats.corpora.loading import load_corpora
from depool_stats.corpora.options import CorpusOptions
from tests.corpora.imitations import manifest


@pytest.fixture
def table(tmp_path):
    return manifest(tmp_path)


@pytest.fixture
def load(tmp_path):
    def saved_and_loaded(table, **options):
        table.to_csv(tmp_path / "manifest.csv", index=False)
        return load_corpora([tmp_path], CorpusOptions(**options))[0]

    return saved_and_loaded
