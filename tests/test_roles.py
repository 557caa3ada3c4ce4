"""A forgotten role never gives a lesser audit in silence."""

import pytest

import auditkit
from auditkit import Analysis, InputError, Section
from tests.worlds.records import first_page

COUNTS = Analysis(
    name="counts",
    description="Needs no machine.",
    roles=("maker", "decision"),
    uses=("outcome",),
    run=lambda context, options: [Section("Counts")],
)
ROLES = {"maker": "maker", "decision": "decision", "plugins": [COUNTS]}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"score": "score", "outcome_affected": False}, "--outcome-affected is given without --outcome"),
        ({"treated": "yes"}, "--treated is given without --treatment"),
        ({"criterion": "bayes"}, "--criterion needs"),
        ({"set": {"selection_rates": {"favourable": "flag"}}}, "selection_rates, which needs --protected"),
        ({"regress": "region"}, "Nothing would use --regress"),
        ({"maker": None, "outcome": "outcome", "score": "score", "outcome_affected": False}, "Add --maker"),
    ],
)
def test_a_setting_that_nothing_would_use_names_the_role_that_it_lacks(clinic, settings, message):
    with pytest.raises(InputError, match=message):
        auditkit.audit(clinic, **ROLES | settings)


def test_the_first_page_offers_one_more_role_and_names_a_column_that_looks_like_it(clinic):
    said = first_page(auditkit.audit(clinic, **ROLES, outcome="outcome", outcome_affected=False))
    more = said["What could one more column answer?"]
    assert "for a machine's score or facts from which to fit a score: who does better or worse than" in more
    assert "The column score was given no role." in more


def test_the_public_edition_makes_the_offer_too(clinic):
    said = first_page(auditkit.audit(clinic, maker="maker", decision="decision", edition="public"))
    more = said["What could one more column answer?"]
    assert "for a tool's recommendation: who overrides" in more and "withheld" not in more
