from dataclasses import replace

import pytest

from depool_stats import report
from depool_stats.results.record import Record
from tests.reporting.simulated import AWKWARD, flaky, learner, sweep


@pytest.fixture(scope="session")
def awkward():
    """A synthetic sweep with every section, whose names and records try to break each format."""
    learners = [learner(3), flaky, learner(2), learner(), flaky, learner(0.3, gain=0.3, shift=0.4)]
    results = sweep(
        dict(zip(AWKWARD, learners, strict=True)),
        corpora=("/home/ann/clinic",),
        backbones=("$b_1$", "~\\{x}|*"),
        variants={AWKWARD[2]: AWKWARD[1]},
        synthetic=True,
    )
    study = results.study.model_dump()
    study["settings"]["architectures"][0]["source"] = "class Secret: ..."
    study["backbones"]["$b_1$"]["checkpoint"] = "/home/ann/models/local"
    study["failures"] = [{"run": ["c", "b", "a", 0], "cause": "/home/ann/person0001.wav"}]
    study["corpora"]["/home/ann/clinic"]["corrections"] = [
        {"kind": "unreadable file left out", "speaker": f"person000{n}", "detail": "/home/ann/a"}
        for n in range(3)
    ]
    speakers = results.speakers.assign(
        initials=lambda rows: rows["speaker"].str.upper(),
        transcript=lambda rows: "/home/ann/" + rows["speaker"] + ".txt",
    )
    return replace(results, speakers=speakers, study=Record(**study, synthetic=True, inputs={}))


@pytest.fixture(scope="session")
def written(awkward, tmp_path_factory):
    return report(awkward, tmp_path_factory.mktemp("report"))
