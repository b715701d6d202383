"""Times are read in the ruleset's zone, whatever the machine's."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import pytest

import engine
from engine.analysis.behaviour import compare_behaviour
from engine.analysis.checks.running import find_faults
from engine.debugging.recording.recorders import record, try_condition
from engine.formats.files import read_bytes
from engine.library.dates import parse_iso
from tests.support import checked, infer, load, rule

FACTS = "fact F\n    At: datetime\n    Later: datetime?\n    Text: string?\n    Hour: int = 0\n"
BERLIN = 'timezone "Europe/Berlin"'
NIGHT = "2024-06-30T22:30:00Z"  # already July in Berlin


def rules_for(action, zone=BERLIN):
    return load(FACTS + rule("true", action), f"this F\n    {zone}")


@pytest.mark.parametrize(
    ("given", "in_berlin", "in_utc"),
    [
        (NIGHT, "2024-07-01T00:30", "2024-06-30T22:30"),
        ("2024-01-31T22:30:00Z", "2024-01-31T23:30", "2024-01-31T22:30"),
        ("2024-03-01T00:30:00+01:00", "2024-03-01T00:30", "2024-02-29T23:30"),
        (datetime.fromisoformat(NIGHT), "2024-07-01T00:30", "2024-06-30T22:30"),
        ("2024-03-01+01:00", "2024-03-01", "2024-03-01"),
        ("2024-03-31T02:30", "2024-03-31T02:30", "2024-03-31T02:30"),
        ("9999-12-31T23:59:00Z", "9999-12-31T23:59", "9999-12-31T23:59"),
    ],
)
def test_a_time_with_an_offset_is_moved_into_the_zone(given, in_berlin, in_utc):
    found = [rules_for("Later = At", zone).run({"At": given}).facts["Later"] for zone in (BERLIN, "")]
    assert found == [datetime.fromisoformat(in_berlin), datetime.fromisoformat(in_utc)]


@pytest.mark.parametrize(("zone", "hours"), [("", 0), ('timezone "Asia/Tokyo"', 9), ('timezone "Etc/GMT+11"', -11)])
def test_now_and_today_are_those_of_the_zone(zone, hours):
    before = datetime.now(UTC).replace(tzinfo=None) + timedelta(hours=hours)
    facts = rules_for("Later = DateTime.Now; At = DateTime.Today", zone).run({}).facts
    assert timedelta() <= facts["Later"] - before < timedelta(minutes=30)
    assert facts["At"].date() in (before.date(), (before + timedelta(minutes=30)).date())


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        ('At.ToUniversalTime().ToString("s")', "2024-06-30T22:30:00"),
        ('At.ToUniversalTime().ToLocalTime().ToString("s")', "2024-07-01T00:30:00"),
        ('At.ToString("HH:mmzzz")', "00:30+02:00"),
        ('DateTime.Parse("2024-01-01T12:00:00Z").ToString("t")', "13:00"),
        ('DateTime.Parse("2024-01-01T12:00:00").ToString("t")', "12:00"),
        ('DateTime.Parse("2024-01-01T12:00Z", null, DateTimeStyles.AdjustToUniversal).ToString("t")', "12:00"),
        ('DateTime.Parse("2024-01-01T12:00", null, DateTimeStyles.AssumeUniversal).ToString("t")', "13:00"),
    ],
)
def test_the_library_takes_the_zone_for_local(expression, text):
    assert rules_for(f"Text = {expression}").run({"At": NIGHT}).facts["Text"] == text


@pytest.mark.parametrize("moment", ["2024-10-27T00:30:00", "2024-10-27T01:30:00", "2024-10-27T01:30:00.0000001"])
def test_the_hour_that_clocks_show_twice_goes_back_to_its_own_moment(moment):
    facts = rules_for("Later = At.ToUniversalTime()").run({"At": f"{moment}Z"}).facts
    assert facts["Later"] == parse_iso(moment)


def test_an_object_gets_its_time_back_with_the_zone():
    @dataclass
    class F:
        At: datetime

    fact = F(datetime.fromisoformat(NIGHT))
    load(rule("true", "At = At.AddHours(1)"), BERLIN).run(fact)
    assert fact.At.astimezone(UTC) == datetime.fromisoformat(NIGHT) + timedelta(hours=1)


def test_defaults_conditions_and_the_debugger_use_the_zone():
    body = FACTS.replace("At: datetime", f'At: datetime = "{NIGHT}"') + 'condition "July" = At.Month == 7\n'
    rules = load(body + rule("At.Month == 7", "Hour = 1"), f"this F\n    {BERLIN}")
    for facts in ({}, {"At": NIGHT}):
        assert rules.run(dict(facts)).facts["Hour"] == 1
        assert rules.condition("July", dict(facts))
        assert try_condition(rules.checked, 0, facts)
        assert record(rules.checked, facts).steps[0].result


def test_inference_and_sessions_use_the_zone():
    rules = infer(FACTS + rule("F.At.Month == 7", "F.Hour = 1"), BERLIN)
    assert rules.run({"F": {"At": NIGHT}}).facts["F"][0]["Hour"] == 1
    session = rules.session()
    session.add("F", {"At": NIGHT})
    assert session.fire() == 1


def test_a_ruleset_that_another_runs_keeps_its_own_zone():
    outer = f'ruleset "Outer"\n    mode inference\n    {BERLIN}\n{FACTS}' + rule("true", 'Run("Inner", F)')
    inner = f'ruleset "Inner"\n    this F\n{FACTS}' + rule("true", 'Hour = DateTime.Parse("2024-01-01T12:00Z").Hour')
    rules = engine.load(read_bytes((outer + inner).encode(), "two.ruleset"), name="Outer")
    assert rules.run({"F": {"At": NIGHT}}).facts["F"][0]["Hour"] == 12


def test_rules_that_a_host_method_runs_keep_their_own_zone():
    body = FACTS + 'condition "June" = F.At.Month == 6\n' + rule("F.At.Month == 6", "F.Hour = F.At.Hour")
    root, inference = load(body.replace("F.", ""), "this F"), infer(body)
    session, seen = inference.session(), []

    class Host:
        def Ask(self) -> None:
            seen.append(root.run({"At": NIGHT}).facts["Hour"])
            seen.append(inference.run({"F": {"At": NIGHT}}).facts["F"][0]["Hour"])
            fact = session.add("F", {"At": NIGHT})
            session.fire()
            seen.extend((fact["Hour"], root.condition("June", {"At": NIGHT})))

    load(rule("true", "Ask()"), BERLIN).run(Host())
    assert seen == [22, 22, 22, True]


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("Berlin", 'Did you mean "Europe/Berlin"?'),
        ("europe/berlin", 'Did you mean "Europe/Berlin"?'),
        ("New York", 'Did you mean "America/New_York"?'),
        ("localtime", "Name a region and a city"),
        ("../../etc/passwd", "Name a region and a city"),
    ],
)
def test_an_unknown_zone_is_refused_at_its_line(name, advice):
    (fault,) = checked(rule("true"), f'timezone "{name}"').errors
    assert fault.place.line == 4
    assert fault.message.startswith(f'There is no time zone "{name}". {advice}')


def in_berlin(condition):
    return checked(FACTS + rule(condition, "Hour = 1"), f"this F\n    {BERLIN}")


@pytest.mark.parametrize("moment", [f'DateTime.Parse("{NIGHT}")', "new DateTime(2024, 6, 30, 22, 30, 0).ToLocalTime()"])
def test_proofs_and_checks_use_the_zone(moment):
    def verdict(wall):
        return compare_behaviour([in_berlin(f"At > {moment}")], [in_berlin(f'At > DateTime.Parse("{wall}")')]).verdict

    assert (verdict("2024-06-30T22:30"), verdict("2024-07-01T00:30")) == ("different", "same")
    assert not find_faults(in_berlin(f"At > new DateTime(2024, 7, 1) and At < {moment}")).findings


@pytest.mark.parametrize("body", ['condition "Late" = DateTime.Now.Hour > 17', rule("true", "Late = At.Hour > 17")])
def test_another_zone_is_not_called_the_same_where_no_member_is_declared_a_time(body):
    assert compare_behaviour([checked(body)], [checked(body, BERLIN)]).verdict != "same"


@pytest.mark.parametrize(
    ("condition", "is_warned"),
    [
        ("At > DateTime.UtcNow", True),
        ("(DateTime.UtcNow - At).TotalMinutes > 30", True),
        ("Later < DateTime.UtcNow.Date.AddDays(1)", True),
        ("At.ToUniversalTime() > DateTime.UtcNow", False),
        ("At > DateTime.UtcNow.ToLocalTime()", False),
        ("At > DateTime.Now", False),
    ],
)
def test_the_time_in_utc_is_not_taken_for_one_in_the_zone(condition, is_warned):
    assert [(each.code, each.severity) for each in in_berlin(condition).diagnostics] == [
        ("two-zones", "warning")
    ] * is_warned
    assert not checked(FACTS + rule(condition), "this F").diagnostics
