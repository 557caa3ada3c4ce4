import pandas as pd
import pytest

from auditkit.simulation import World, simulate

QUICK = ("--audits", 2, "--jobs", 1)
ROLES = ("--maker", "maker", "--decision", "decision", "--outcome", "outcome", "--score", "score")
PLUGIN = """
import auditkit

def judge(evidence, options, rng):
    n = evidence.counts.n
    point = evidence.curve.operating_points(n * 0)
    return auditkit.Verdicts.decide(evidence, machine_wins=n > 0, statistic=n, point=point)

@auditkit.hookimpl
def auditkit_criteria():
    yield auditkit.Criterion(name="harsh", description="Finds against everyone.", judge=judge)
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulate(World(makers=7, cases=300, prevalence=0.3, score_levels=8)).cases.to_csv(
        "cases.csv", index=False
    )
    return tmp_path


def test_a_plugin_file_is_measured_and_named_as_unsafe(cli, folder):
    (folder / "harsh.py").write_text(PLUGIN)
    status, out, _ = cli("calibrate", "--world", "small", "--plugin", "harsh.py", "--out", "t.csv", *QUICK)
    table = pd.read_csv("t.csv").set_index("criterion")
    assert status == 0 and table.loc["harsh", "machine_better"] == 1 and len(table) == 14
    warned = " ".join(out.split()).split("false verdict from:")[1].split(".")[0]
    assert "harsh" in warned and "matched_workload" not in warned


def test_options_and_presets_reach_the_criteria(cli, folder):
    def rate(*flags):
        assert (
            cli(
                "calibrate",
                "--world",
                "small",
                "--criterion",
                "bayes",
                "--out",
                "t.csv",
                "--overwrite",
                *flags,
                *QUICK,
            )[0]
            == 0
        )
        return pd.read_csv("t.csv").iloc[0]

    assert rate().machine_better < 0.05 < 0.15 < rate("--set", "bayes.prior=0.01").machine_better
    assert rate("--preset", "paper").judged == 0


def test_flags_and_an_audit_toml_give_the_same_shaped_world(cli, folder):
    roles = "".join(f'{role} = "{role}"\n' for role in ROLES[1::2])
    (folder / "audit.toml").write_text(f'source = "cases.csv"\n{roles}outcome_affected = false\n')
    by_flags = cli("calibrate", "cases.csv", *ROLES, "--outcome-affected", "no", "--criterion", "t2", *QUICK)
    assert by_flags == cli("calibrate", "audit.toml", "--criterion", "t2", *QUICK)
    said = " ".join(by_flags[1].split())
    assert by_flags[0] == 0 and "of 7 decision makers with a median of 300 cases" in said
    assert "8 tied score levels" in said and "is the power" in said


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--world", "smal"], "Did you mean 'small'?"),
        (["--criterion", "bays"], "Did you mean 'bayes'?"),
        (["--set", "bayes.prio=1"], "no option bayes.prio"),
        (["--audits", "1"], "--audits cannot be"),
        (["--maker", "doctor"], "--maker needs a SOURCE"),
        (["--skill", "0.2"], "--skill needs a SOURCE"),
        (["--out", "cases.csv"], "--overwrite"),
        (["--out", "absent/t.csv"], "a folder that exists"),
        (["cases.csv", *ROLES, "--outcome-affected", "yes"], "No flagged case has a known outcome"),
        (
            ["cases.csv", *ROLES, "--outcome-affected", "no", "--out", "cases.csv", "--overwrite"],
            "is the source",
        ),
    ],
)
def test_bad_input_gets_one_message(cli, folder, arguments, message):
    status, out, error = cli("calibrate", *arguments)
    assert (status, out) == (2, "") and message in error
