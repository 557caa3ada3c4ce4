import numpy as np
import pandas as pd
import pytest

from auditkit import UNKNOWN, InputError
from auditkit.engine.checks.leaks import refuse_leaks
from tests.test_scoring import machine
from tests.worlds.features import LEAKS, STRONG

N = 3000


def leaks(y, rng):
    noise, wrong = rng.normal(size=N), rng.random(N) < 0.01
    codes = rng.permutation(200)
    return {
        "copy": y.astype(float),
        "copy with errors": (y ^ (wrong & (y | (rng.random(N) < 0.5)))).astype(float),
        "falling": 0.15 * noise - y,
        "middle": np.where(y, 0.1 * noise, np.sign(noise) * (1 + abs(noise))),
        "text": pd.Categorical(np.where(y, rng.choice(["II", "III"], N), rng.choice(["0", "I"], N))),
        "numbered codes": np.where(y, rng.choice(codes[:5], N), rng.choice(codes[5:], N)).astype(float),
        "missing in a number": np.where(y, noise, np.nan),
        "missing in free text": pd.Categorical(np.where(y, np.arange(N).astype(str), None)),
    }


@pytest.mark.parametrize("prevalence", [0.02, 0.4])
def test_every_kind_of_leak_is_named_and_no_honest_feature(prevalence):
    rng = np.random.default_rng(1)
    y = rng.random(N) < prevalence
    leaking = leaks(y, rng)
    honest = {
        "strong": 1.8 * y + rng.normal(size=N),  # AUC Φ(1.8 / √2) = 0.90
        "id": pd.Categorical(rng.permutation(N).astype(str)),
        "number": rng.permutation(N).astype(float),
        "postcode": pd.Categorical(rng.integers(1000, size=N).astype(str)),
        "empty": np.full(N, np.nan),
    }
    with pytest.raises(InputError) as refusal:
        machine(leaking | honest, y).check_features()
    assert {name for name in leaking | honest if f"{name!r} (AUC" in str(refusal.value)} == set(leaking)
    machine(leaking | honest, y, allow_feature=list(leaking)).check_features()


def test_a_patients_id_leaks_only_until_it_is_named_as_the_cluster():
    patient = np.arange(N) // 6
    y = (np.random.default_rng(2).random(N // 6) < 0.3)[patient]
    features = {"patient": pd.Categorical(patient.astype(str))}
    with pytest.raises(InputError, match=r"'patient'.*--cluster"):
        machine(features, y).check_features()
    machine(features, y, unit=patient).check_features()


def test_cases_that_several_makers_saw_must_be_named():
    rng, case = np.random.default_rng(5), np.arange(N) % 500
    features = {f"x{j}": rng.integers(8, size=500)[case].astype(float) for j in range(4)}
    y = (rng.random(500) < 0.3)[case]
    with pytest.raises(InputError, match=r"Rows with the same features mostly share.*--case"):
        machine(features, y).check_features()
    machine(features, y, unit=case).check_features()
    separate = features["x0"] + features["x1"] + 3 * rng.normal(size=N) > 8
    machine(features, separate).check_features()


def stops(feature, y):
    try:
        refuse_leaks(pd.DataFrame({"x": feature}), "y", y, None, np.random.default_rng(0))
    except InputError:
        return True
    return False


@pytest.mark.parametrize("prevalence", [0.05, 0.35])
def test_a_partial_leak_is_told_from_a_very_strong_feature(prevalence):
    rng = np.random.default_rng(7)
    y = (rng.random(8000) < prevalence).astype(np.int8)
    # Only events reach the top range of that one, which a leak would look just like.
    assert {name for name, make in STRONG.items() if stops(make(y, 0.94, rng), y)} <= {
        "wider among the events"
    }
    # With common events, its strays are over a thirtieth as frequent as its marks.
    passed = [name for name, make in LEAKS.items() if not stops(make(y, 0.7, rng), y)]
    assert passed == ["a mark with many strays"] * (prevalence > 0.25)


def test_a_leak_is_found_beside_values_that_are_honestly_risky():
    rng = np.random.default_rng(9)
    y = (rng.random(15_000) < 0.05).astype(np.int8)
    marked = rng.random(len(y)) < np.where(y, 0.4, 0.002)
    assert stops(np.where(marked, np.nan, STRONG["a measurement"](y, 0.8, rng)), y)
    codes = [rng.random(len(y)) < np.where(y, 0.4, strays) for strays in (0.0005, 0.025)]
    assert stops(pd.Categorical(np.select(codes, ["confirmed", "suspected"], "none")), y)


def test_coarse_features_that_are_very_strong_are_not_taken_for_repeated_cases():
    rng = np.random.default_rng(8)
    x = np.round(3 * rng.normal(size=(3, 8000)))
    features, y = dict(zip("abc", x, strict=True)), x.sum(axis=0) + rng.logistic(size=8000) > 2
    machine(features, y).check_features()
    case = np.arange(8000) % 800
    with pytest.raises(InputError, match="Rows with the same features"):
        machine({name: column[case] for name, column in features.items()}, y[case]).check_features()


def test_noise_is_no_leak_in_a_small_audit():
    rng = np.random.default_rng(3)
    machine({f"x{j}": rng.normal(size=80) for j in range(300)}, np.arange(80) % 10 == 0).check_features()


def test_telling_which_outcomes_are_unknown_is_no_leak():
    y = np.random.default_rng(4).choice([0, 1, UNKNOWN], N)
    machine({"seen": (y != UNKNOWN).astype(float)}, y).check_features()


def test_public_data(shared):
    def check(name, features, unit):
        frame = pd.read_csv(shared / "data" / name)
        typed = frame[features].apply(lambda c: c.astype(float if c.dtype.kind in "if" else "category"))
        machine(typed, frame["outcome"], unit=frame[unit]).check_features()

    check("umpires.csv", ["plate_x", "plate_z", "stand", "game_pk", "case"], "case")
    with pytest.raises(InputError, match=r"The feature 'caseType455' \(AUC 1.000\) alone"):
        check("viper.csv", ["caseType455", "reader_score", "modalityID", "caseID", "case"], "caseID")


def test_repeated_cases_are_found_behind_two_coarse_features(shared):
    frame = pd.read_csv(shared / "data" / "compas.csv")
    features = frame[["age", "priors_count"]].astype(float)
    with pytest.raises(InputError, match="--case"):
        machine(features, frame["outcome"]).check_features()
    once = ~frame["case"].duplicated().to_numpy()
    machine(features[once], frame["outcome"][once]).check_features()


def test_a_few_cases_that_were_read_twice_are_found():
    rng, case = np.random.default_rng(6), np.r_[:N, :300]
    features = {f"x{j}": rng.normal(size=N)[case] for j in range(3)}
    with pytest.raises(InputError, match="--case"):
        machine(features, (rng.random(N) < 0.3)[case]).check_features()
