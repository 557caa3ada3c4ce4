import json

import pytest

import auditkit
from auditkit.simulation import World, simulate


def test_it_plans_what_the_flags_ask_about(cli):
    for flags, tables in [
        ((), ["audit_plan", "trial_plan"]),
        (("--shortfall", 0.1, "--shortfall", 0.9), ["audit_plan"]),
        (("--effect", -0.05), ["trial_plan"]),
    ]:
        status, out, _ = cli("plan", *flags, "--json")
        assert (status, list(json.loads(out))) == (0, tables)
    possible, impossible = json.loads(cli("plan", "--shortfall", 0.1, "--shortfall", 0.9, "--json")[1])[
        "audit_plan"
    ]
    assert impossible["cases"] is None
    assert f"{possible['cases']:,.0f}" in cli("plan", "--shortfall", 0.1)[1]


def test_it_reads_a_saved_audit(cli, tmp_path):
    roles = {name: name for name in ("maker", "decision", "outcome", "score")}
    frame = simulate(World(makers=4, cases=20_000, threshold_spread=0)).cases
    auditkit.audit(frame, **roles, outcome_affected=False, analysis=["plan"], pdf=False).write(
        tmp_path / "out"
    )
    saved, modelled = (
        json.loads(cli("plan", *flags, "--shortfall", 0.1, "--json")[1])["audit_plan"][0]["cases"]
        for flags in ([tmp_path / "out"], ["--makers", 4])
    )
    # The simulated world is the command's default one.
    assert saved == pytest.approx(modelled, rel=0.1)
    assert cli("plan", tmp_path / "out", "--auc", 0.8)[0] == 2
    assert cli("plan", tmp_path / "out", "--cluster-size", 3, "--icc", 1)[0] == 2


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (("--power", 1), "--power"),
        (("--shortfall", "ten"), "--shortfall"),
        (("--cluster-size", 10), "--icc"),
        (("--cluster-size", "inf", "--icc", 0.1), "--cluster-size"),
        (("--effect", 0), "--effect"),
        (("--effect", 0.8), "--base-rate"),
        (("--short-makers", 5), "--makers"),
        (("no-such-folder",), "no-such-folder"),
    ],
)
def test_bad_input_gets_one_message(cli, flags, named):
    status, _, error = cli("plan", *flags)
    assert status == 2
    assert named in error
