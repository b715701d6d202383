"""What a reviewer is shown of a draft."""

from tests.engine.repository.stock import edit, parsed

FREIGHT = """ruleset "Freight"
fact this
    Kg: decimal
    Charge: decimal = 0
rule "Charge"
    if Kg > 20
    then Charge = Kg * 1.50
"""
HEAVY = 'scenario "Heavy"\n    given {"Kg": 30}\n    expect Charge > 0\n'
LIGHT = 'scenario "Light"\n    given {"Kg": 5}\n'
DRAFT = "Freight@1.1"


def dearer(repository, text):
    repository.add(parsed(text))
    repository.copy(repository.publish("Freight@1.0").address)
    edit(repository, DRAFT, "1.50", "1.55")


def test_the_impact_is_measured_on_scenarios_and_samples_even_if_the_draft_drops_them(repository):
    dearer(repository, FREIGHT + HEAVY + LIGHT)
    words = "On the scenarios' facts: 1 of 2 outcomes changes (50%). Charge: total 45.00 → 46.50 (+1.50, +3.3%)."
    assert repository.review(DRAFT).impact_text() == words
    edit(repository, DRAFT, HEAVY, "")
    assert repository.review(DRAFT).impact_text() == words


def test_without_scenarios_the_impact_is_not_passed_off_as_none(repository):
    dearer(repository, FREIGHT)
    assert repository.review(DRAFT).impact_text().startswith("The impact is not known. No scenario")


def test_the_impact_in_inference_mode(repository):
    text = FREIGHT.replace("fact this", "    mode inference\nfact Parcel").replace("if Kg", "if Parcel.Kg")
    text = text.replace("Charge = Kg", "Parcel.Charge = Parcel.Kg")
    dearer(repository, text + 'scenario "Two"\n    given {"Parcel": [{"Kg": 30}, {"Kg": 40}]}\n')
    assert "Parcel.Charge: total 105.00 → 108.50" in repository.review(DRAFT).impact_text()


def test_rules_with_errors_are_not_called_untested_and_wait_for_no_approval(repository):
    dearer(repository, FREIGHT + HEAVY)
    edit(repository, DRAFT, "Kg > 20", "Weight > 20")
    repository.submit(DRAFT)
    review = repository.review(DRAFT)
    assert review.scenarios_text == "The rules have errors, so no scenario was run."
    assert "has errors" in review.obstacle("approved", "second") and not review.obstacle("rejected", "second")


def test_in_full_an_added_rule_is_set_out(repository):
    repository.add(parsed(FREIGHT))
    assert "then Charge = Kg * 1.50" in repository.review("Freight@1.0").changes_text(in_full=True)


def test_what_would_stop_a_push_is_a_finding(repository):
    text = 'ruleset "Freight"\n    target rules\nfact this external\n'
    text += 'rule "Rate"\n    if Kg > 20\n    then Rate = Kg * 0.9\n'
    repository.add(parsed(text))
    assert repository.review("Freight@1.0").findings()[0].startswith("It cannot be exported for its hosts.")
    edit(repository, "Freight@1.0", "external\n", "external\n    Kg: decimal\n    Rate: decimal\n")
    assert not any("exported" in each for each in repository.review("Freight@1.0").findings())


def test_scenarios_of_one_name_all_count(repository):
    dearer(repository, FREIGHT + HEAVY + HEAVY.replace("30", "40"))
    assert "2 of 2 outcomes change" in repository.review(DRAFT).impact_text()
