"""A change to one version does not silently change what another gives."""

import pytest

import engine
from engine.repository.errors import RepositoryError
from tests.engine.repository.stock import callee, caller, parsed, published, release


@pytest.fixture
def chain(repository):
    """Main runs Middle, which has no scenario and runs Sub."""
    for document in (callee(1), caller("Middle", "Sub", ""), caller("Main", "Middle")):
        repository.deploy(published(repository, document).address)
    return repository


def test_a_deployment_that_breaks_a_caller_needs_a_reason(chain):
    published(chain, callee(2))
    with pytest.raises(RepositoryError, match=r'Main@1.0: Scenario "s": Expected O.X == 1, but O.X is 2'):
        chain.deploy("Sub@1.1")
    assert chain.load("Main").run({"O": {}}).facts["O"] == [{"X": 1}]
    chain.deploy("Sub@1.1", despite="New tariff")
    assert "New tariff" in chain.history("Sub@1.1")[0].detail
    assert chain.load("Main").run({"O": {}}).facts["O"] == [{"X": 2}]


def test_so_does_a_rollback(chain):
    chain.deploy(published(chain, callee(2)).address, despite="For now")
    chain.deploy(published(chain, callee("2 - 1")).address)
    with pytest.raises(RepositoryError, match="X is 2"):
        chain.undeploy("Sub@1.2")
    assert chain.plan_deployment("Sub@1.1", undeploy=True).tested == ()  # callers get 1.2 either way


def test_the_last_version_that_others_run_stays(chain):
    with pytest.raises(RepositoryError, match=r'Middle@1\.0 is deployed and runs "Sub"'):
        chain.undeploy("Sub@1.0")


def test_a_caller_is_tested_on_what_was_deployed_since_it_was_published(chain):
    chain.undeploy("Main@1.0")
    chain.deploy(published(chain, callee(2)).address)
    with pytest.raises(RepositoryError, match="X is 2"):
        chain.deploy("Main@1.0")


def test_a_plan_that_others_have_overtaken_is_refused(chain):
    plan = chain.plan_deployment(published(chain, callee("2 - 1")).address)
    chain.deploy(published(chain, caller("Other", "Sub")).address)
    with pytest.raises(RepositoryError, match="meanwhile"):
        chain.carry_out(plan)


def test_an_export_keeps_the_vocabulary_that_it_was_published_with(repository, tmp_path):
    rules = 'ruleset "R"\n    uses "V"\nfact this\n    X: int = 0\nrule "r"\n    if true\n    then X = [k]\n'
    published(repository, parsed('vocabulary "V"\nterm [k] = 1\n'))
    repository.add(parsed(rules))
    assert repository.open("R@1.0").file_bytes(".ruleset").decode() == rules  # a draft follows the highest
    release(repository, "R@1.0")
    published(repository, parsed('vocabulary "V"\nterm [k] = 2\n'))
    for version, name in (("R@1.0", "R"), ("V@1.0", "V 1.0"), ("V@1.1", "V")):
        repository.open(version).export(tmp_path / f"{name}.ruleset")
    assert engine.load(tmp_path / "R.ruleset").run({}).facts == {"X": 1}
