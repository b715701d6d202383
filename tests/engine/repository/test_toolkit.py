"""Pulling from, and pushing to, the External RuleSet Toolkit's table."""

import json
import random
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from sqlalchemy import make_url
from sqlalchemy.dialects import mssql
from sqlalchemy.schema import CreateTable

from engine import Repository, RepositoryError, Toolkit
from engine.repository.locations import toolkit_location
from engine.repository.toolkit_table import ToolkitRow, ToolkitStatements
from tests.composer.cli.conftest import command  # noqa: F401
from tests.engine.repository.stock import callee, edit, parsed, published
from tests.engine.repository.toolkit_hosts import FEE, Hosts, fee_xml, without_comments
from tests.support import PROJECT

TOP = "1.1000000000"
SECRET = "hunter2"


@pytest.fixture
def hosts(location, tmp_path, request):
    """The toolkit's table, on the same kind of database as the repository."""
    if "://" not in location:
        yield Hosts(str(tmp_path / "toolkit.db"))
        return
    server, name = request.getfixturevalue("server"), f"toolkit_{uuid.uuid4().hex}"
    server(f"CREATE DATABASE {name}")
    yield Hosts(make_url(location).set(database=name).render_as_string(hide_password=False))
    server(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def toolkit(repository, hosts):
    return Toolkit(repository, hosts.url)


def go_live(repository, fee, name="Fees"):
    return repository.deploy(published(repository, parsed(FEE.format(name, fee))).address)


def states(repository):
    return [f"{each} {each.state}" for each in repository.versions()]


def test_a_pull_brings_drafts_with_their_numbers_and_later_only_what_is_new(repository, hosts, toolkit):
    hosts.add(1, 0, 10)
    hosts.add(2, 3, 23)
    before = hosts.rows()
    assert len(toolkit.pull().pulled) == 2 and hosts.rows() == before
    assert states(repository) == ["Fees@2.3 draft", "Fees@1.0 draft"]
    assert repository.load("Fees@2.3").run({"Fee": 0}).facts["Fee"] == 23
    edit(repository, "Fees@2.3", "23", "24")
    repository.delete("Fees@1.0")
    repository.rename("Fees", "Charges")
    hosts.add(2, 4, 5)
    again = toolkit.pull()
    assert (again.pulled, again.known) == (('The row "Fees" 2.4 is now the draft Fees@2.4.',), 2)


def test_a_row_whose_number_is_taken_replaces_nothing(repository, hosts, toolkit):
    go_live(repository, 1)
    hosts.add(1, 0, 10)
    hosts.add(1, 1, 11)
    assert "Fees@1.2, since its own number is not free" in toolkit.pull().pulled[1]
    assert [repository.load(f"Fees@1.{at}").run({"Fee": 0}).facts["Fee"] for at in range(3)] == [1, 11, 10]


@pytest.mark.parametrize("xml", [None, "", "<RuleSet", "<Other/>", 'ruleset "x"', fee_xml(1)[:-30]])
def test_a_row_that_cannot_be_read_is_named_and_tried_again(repository, hosts, toolkit, xml):
    hosts.add(1, 0, 10)
    hosts.add(1, 1, xml=xml)
    result = toolkit.pull()
    assert len(result.pulled) == 1 and result.unread[0].startswith('The row "Fees" 1.1 cannot be read')
    hosts.sql("UPDATE RuleSet SET RuleSet = :xml WHERE MinorVersion = 1", xml=fee_xml(11))
    assert toolkit.pull().pulled == ('The row "Fees" 1.1 is now the draft Fees@1.1.',)


def test_hosts_follow_deployments_and_a_rollback_and_named_versions_keep_their_meaning(repository, hosts, toolkit):
    hosts.add(1, 0, 10)
    before = hosts.rows()
    toolkit.pull()
    repository.deploy(repository.publish("Fees@1.0").address)
    assert toolkit.push().changes == [] and hosts.rows() == before
    go_live(repository, 11)
    toolkit.push(why="New fees")
    assert (hosts.fee(), hosts.fee(1, 0), hosts.rows()[1][5:7]) == (11, 10, ("C:\\Shop.dll", "Shop.Order"))
    assert next((each.action, each.why) for each in repository.history("Fees")) == ("pushed", "New fees")
    repository.deploy("Fees@1.0")
    toolkit.push()
    assert (hosts.fee(), hosts.fee(1, 1), hosts.numbers()) == (10, 11, ["1.0", "1.1", TOP])
    assert toolkit.push().changes == [] and toolkit.pull().pulled == ()
    go_live(repository, 12)
    toolkit.push()
    assert (hosts.fee(), hosts.numbers()) == (12, ["1.0", "1.1", "1.2"])


def test_after_any_deployments_hosts_run_what_is_live(repository, hosts, toolkit):
    fees = {(1, 0): 10, (1, 1): 11, (2, 0): 20, (3, 5): 35}
    for (major, minor), fee in fees.items():
        published(repository, parsed(FEE.format("Fees", fee).replace("\n", f"\n    version {major}.{minor}\n", 1)))
    choose, live, pushed = random.Random(1).choice, None, set()
    for _ in range(12):
        live = choose([each for each in fees if each != live])
        repository.deploy("Fees@{}.{}".format(*live), downgrade=True)
        toolkit.push()
        pushed.add(live)
        assert hosts.fee() == fees[live] and len(hosts.rows()) == len(pushed) + (live != max(pushed))
    assert {each: hosts.fee(*each) for each in pushed} == {each: fees[each] for each in pushed}


def test_a_row_of_someone_else_is_left_alone_and_said_to_win_until_it_is_pulled(repository, hosts, toolkit):
    go_live(repository, 10)
    hosts.add(1, 5, 15)
    (theirs,) = hosts.rows()
    (obstacle,) = toolkit.push().obstacles
    assert '"Fees" 1.5' in obstacle and "It wins" in obstacle and hosts.fee() == 15
    toolkit.pull()
    assert toolkit.push().obstacles == [] and hosts.fee() == 10 and theirs in hosts.rows()


@pytest.mark.parametrize("change", ["RuleSet = replace(RuleSet, '>10<', '>99<')", "Status = 3"])
@pytest.mark.parametrize("minor", [0, 1_000_000_000])
def test_a_row_of_ours_that_someone_changed_is_no_longer_ours(repository, hosts, toolkit, change, minor):
    for fee in (10, 11):
        go_live(repository, fee)
        toolkit.push()
    repository.deploy("Fees@1.0")
    toolkit.push()
    before = hosts.rows()
    hosts.sql(f"UPDATE RuleSet SET {change} WHERE MinorVersion = {minor}")
    changed = hosts.rows()
    assert changed != before and len(toolkit.push().obstacles) == 1 and hosts.rows() == changed
    assert len(toolkit.pull().pulled) == 1
    assert toolkit.push().obstacles == [] and (hosts.fee(), hosts.fee(1, 0)) == (10, 10)


def test_what_another_repository_pushed_is_not_ours(repository, hosts, toolkit, tmp_path):
    go_live(repository, 10)
    with Repository(tmp_path / "other.db") as other:
        go_live(other, 77)
        Toolkit(other, hosts.url).push()
    assert toolkit.push().obstacles and hosts.fee() == 77


def test_what_does_not_export_is_refused_by_rule_name_and_changes_nothing(repository, hosts, toolkit):
    go_live(repository, 10)
    sums = 'ruleset "Sums"\nfact this\n    L: List<double>\n    N: double\n'
    sums += 'rule "Add up"\n    if true\n    then N = SUM(L)\n'
    for each in (parsed(sums), callee(1)):
        repository.deploy(published(repository, each).address)
    with pytest.raises(RepositoryError, match=r'(?s)Sub@1.0 cannot.*Sums@1.0 cannot.*rule "Add up".*Nothing was'):
        toolkit.push()
    assert hosts.rows() == []
    toolkit.push(toolkit.plan(["Fees"]))
    assert hosts.fee() == 10


def test_a_scheduled_version_is_announced_and_not_pushed_early(repository, hosts, toolkit):
    go_live(repository, 10)
    repository.deploy(published(repository, parsed(FEE.format("Fees", 11))).address, at="2099-04-01T00:00Z")
    (notice,) = toolkit.push().notices
    assert "Fees@1.1 goes live at 2099-04-01 00:00 UTC" in notice and hosts.numbers() == ["1.0"]


def test_a_pull_does_not_go_round_the_approval_policy(repository, hosts, toolkit):
    repository.set_policy(1)
    hosts.add(1, 0, 10)
    toolkit.pull()
    with pytest.raises(RepositoryError, match="approv"):
        repository.publish("Fees@1.0")
    with pytest.raises(RepositoryError, match="No ruleset is live"):
        toolkit.push()


def test_a_plan_that_no_longer_holds_is_refused(repository, hosts, toolkit):
    go_live(repository, 10)
    plan = toolkit.plan()
    hosts.add(1, 0, 99)
    with pytest.raises(RepositoryError, match="changed the table meanwhile"):
        toolkit.push(plan)
    plan = toolkit.plan()
    go_live(repository, 11)
    with pytest.raises(RepositoryError, match="live has changed meanwhile"):
        toolkit.push(plan)
    assert hosts.numbers() == ["1.0"] and hosts.fee() == 99


def test_of_two_pushes_at_once_one_writes(repository, hosts, toolkit):
    go_live(repository, 10)
    plan = toolkit.plan()
    with ThreadPoolExecutor() as pool:
        faults = [each.exception() for each in [pool.submit(toolkit.push, plan) for _ in range(2)]]
    assert sorted("meanwhile" in str(each) for each in faults) == [False, True] and hosts.numbers() == ["1.0"]


KILLED = """
import sys, time
from engine import Repository, Toolkit
from engine.repository.toolkit_table import ToolkitTable

def stall(*_):
    print("there", flush=True)
    time.sleep(60)

change = ToolkitTable.change
if sys.argv[3] == "between rows":
    ToolkitTable.change = lambda *given: stall(change(*given))
else:
    Toolkit._record = stall
Toolkit(Repository(sys.argv[1]), sys.argv[2]).push()
"""


@pytest.mark.slow
@pytest.mark.parametrize(("moment", "left"), [("between rows", 0), ("after the commit", 2)])
def test_a_push_that_is_killed_leaves_all_or_nothing_and_the_next_goes_on(
    repository, location, hosts, toolkit, moment, left
):
    go_live(repository, 10)
    go_live(repository, 1, "Other")
    arguments = [sys.executable, "-c", KILLED, location, hosts.url, moment]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True, cwd=PROJECT) as child:
        assert child.stdout.readline() == "there\n"
        child.kill()
    assert len(hosts.rows()) == left
    done = toolkit.push()
    assert (len(done.changes), done.obstacles, hosts.fee()) == (2 - left, [], 10)


def test_a_table_is_made_only_when_asked_for(repository, hosts, toolkit):
    go_live(repository, 10)
    hosts.sql("DROP TABLE RuleSet")
    plan = toolkit.plan(create=True)
    for attempt in (toolkit.push, toolkit.pull):
        with pytest.raises(RepositoryError, match="no table RuleSet"):
            attempt()
    toolkit.push(plan)
    assert hosts.sql('SELECT "Name" FROM "RuleSet"') == [("Fees",)] and toolkit.pull().known == 1


def test_the_commands(command, repository, location, hosts):  # noqa: F811
    def do(*words):
        return command("repo", "toolkit", *words, hosts.url, "--repository", location)

    hosts.add(1, 0, 10)
    hosts.add(1, 7, xml="<")
    pulled = do("pull")
    assert (pulled.status, "Pulled 1 row." in pulled.out, '"Fees" 1.7' in pulled.err) == (1, True, True)
    assert do("push").status == 2
    go_live(repository, 11)
    assert 'Add the row "Fees" 1.1' in do("push", "--dry-run").out and hosts.numbers() == ["1.0", "1.7"]
    assert do("push").status == 1
    hosts.sql("DELETE FROM RuleSet WHERE MinorVersion = 7")
    pushed = do("push", "--name", "Fees")
    assert (pushed.status, pushed.out) == (0, "There was nothing to change. Hosts that name no version run Fees@1.1.\n")
    if "://" in location:
        assert make_url(hosts.url).password not in str(repository.history("Fees"))


@pytest.mark.parametrize(
    "url",
    [
        f"mssql+pyodbc://me:{SECRET}@server/Rules?driver=ODBC+Driver+18+for+SQL+Server",
        f"mssql+pyodbc:///?odbc_connect=Server%3Dserver%3BPWD%3D{SECRET}",
        f"mssql+pyodbc:///?odbc_connect=Server=server;PWD={{a@&{SECRET}=}}",
        f"mssql+pyodbc://server?odbc_connect=PWD=a@{SECRET}",
        f"mssql+pyodbc://me:a@{SECRET}?b@server/Rules",
        f"mssql+pyodbc://me:{SECRET}/Rules",
        f"postgresql://me@server/rules?password=a&{SECRET}=b",
        f"Server=server;Database=Rules;Password={SECRET}",
        f"mssql+pyodbc://server/Rules?driver=FreeTDS;UID=me;PWD={SECRET}",
        f"mssql+pyodbc://server:1433/Rules?PWD=a@{SECRET}",
        f"oracle://me:{SECRET}@server",
    ],
)
def test_no_address_shows_its_password(url):
    try:
        shown = repr(toolkit_location(url))
    except RepositoryError as error:
        shown = str(error)
    assert SECRET not in shown


def test_a_wrong_password_is_not_repeated(command, server_location, tmp_path):  # noqa: F811
    url = make_url(server_location).set(password=SECRET).render_as_string(hide_password=False)
    for words in (["pull", url], ["pull", "x", url], ["push", "x", "--name", url], [url]):
        ending = command("repo", "toolkit", *words, "--repository", tmp_path / "rules.db")
        assert ending.status == 2 and SECRET not in ending.out + ending.err


def test_the_statements_compile_for_sql_server_and_never_compare_ntext():
    statements, row = ToolkitStatements(), ToolkitRow("Fees", 1, 0, "<RuleSet/>")
    made = CreateTable(statements.table), statements.select("Fees", locks=True), statements.insert(row)
    made += statements.update(row), statements.delete(row)
    create, *others = (str(each.compile(dialect=mssql.dialect(deprecate_large_types=True))) for each in made)
    assert "[RuleSet] NTEXT" in create and "[Name] NVARCHAR(128) NOT NULL" in create and "IDENTITY" not in create
    assert "FROM [RuleSet] WITH (UPDLOCK, HOLDLOCK)" in others[0]
    assert not [each for each in others if "[RuleSet].[RuleSet]" in each.partition("WHERE")[2] or "ORDER" in each]


RECORDED = json.loads((PROJECT / "tests/data/toolkit_rows.json").read_text("utf-8"), parse_float=Decimal)


@pytest.mark.parametrize("case", RECORDED, ids=lambda case: case["name"])
def test_a_pushed_row_is_what_ran_in_microsofts_engine(case, tmp_path):
    """Each `row` was read from the table, and loaded and run on Mono as the toolkit's host does, with those results."""
    hosts = Hosts(str(tmp_path / "toolkit.db"))
    with Repository(tmp_path / "rules.db") as repository:
        version = repository.deploy(published(repository, parsed(case["rules"])).address)
        Toolkit(repository, hosts.url).push()
        assert without_comments(hosts.text(version.name)) == without_comments(case["row"])
        for given, result in case["runs"]:
            assert repository.load(version.name).run(given).facts == result


def test_a_deployment_says_that_wf_hosts_need_a_push(repository, toolkit, hosts):
    hosts.add(1, 0, 10)
    toolkit.pull()
    repository.deploy(repository.publish("Fees@1.0").address)
    go_live(repository, 11)
    assert "only by a push" in repository.plan_rollback("Fees").reminder
    go_live(repository, 1, "Other")
    go_live(repository, 2, "Other")
    assert not repository.plan_rollback("Other").reminder
