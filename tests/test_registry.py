import importlib.metadata
from types import SimpleNamespace

import pytest

from auditkit import CannotCompute, Criterion, InputError, PluginError, Registry, Scorer

PLUGIN = """
from auditkit import Options, Scorer, hookimpl

class Knobs(Options):
    depth: int = 2

@hookimpl
def auditkit_scorers():
    yield Scorer(name="mine", description="Mine.", options=Knobs, score=print)
"""


@pytest.fixture
def plugin(tmp_path):
    def write(old="", new="", name="ours.py"):
        (path := tmp_path / name).write_text(PLUGIN.replace(old, new))
        return path

    return write


def test_a_file_is_loaded_and_known_by_its_name_and_hash(plugin):
    def described(path):
        registry = Registry([path])
        return registry.describe(
            registry.get(Scorer, "mine"), registry.options("mine", {"mine": {"depth": 5}})
        )

    used = described(plugin())
    assert (used.kind, used.provider, used.options) == ("scorer", "ours.py", {"depth": 5})
    assert used.version.startswith("sha256:") and used.version != described(plugin("= 2", "= 3")).version


def test_registries_share_nothing(plugin):
    Registry([plugin()])
    assert "mine" not in [scorer.name for scorer in Registry().all(Scorer)]


def test_the_order_of_plugins_does_not_matter(plugin):
    paths = [plugin(), plugin('"mine"', '"another"', "theirs.py")]
    forward, backward = ([scorer.name for scorer in Registry(p).all(Scorer)] for p in (paths, paths[::-1]))
    assert forward == backward == sorted(forward)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"mine"', '"boosting"', "Both decision-auditkit and ours.py provide a component called 'boosting'"),
        ('"mine"', '"matched_workload"', "Both decision-auditkit and ours.py"),
        ('"mine"', '"My.Scorer"', "ours.py calls a component 'My.Scorer'"),
        ("_scorers", "_scorer", "ours.py implements auditkit_scorer, .* Did you mean 'auditkit_scorers'"),
        ("@hookimpl", "", "ours.py defines auditkit_scorers without the @auditkit.hookimpl mark"),
        ("_scorers", "_criteria", "auditkit_criteria of ours.py must yield Criterion"),
        ("_scorers()", "_scorers(settings)", "ours.py failed"),
        ("from auditkit", "from absent", "ours.py failed: ModuleNotFoundError"),
        ("class Knobs", "class class", "ours.py failed: SyntaxError"),
        ("score=print", "score=1 / 0", "ours.py failed: ZeroDivisionError"),
    ],
)
def test_a_faulty_plugin_stops_the_run_and_is_named(plugin, old, new, message):
    with pytest.raises(PluginError, match=message):
        Registry([plugin(old, new)])


def test_an_installed_plugin_that_cannot_load_is_named(monkeypatch):
    dist = SimpleNamespace(name="their-package", version="1")
    entry = SimpleNamespace(dist=dist, value="theirs.hooks", load=lambda: 1 / 0)
    monkeypatch.setattr(importlib.metadata, "entry_points", lambda group: [entry])
    with pytest.raises(PluginError, match=r"theirs\.hooks of their-package failed: ZeroDivisionError"):
        Registry()


def test_a_missing_file_is_bad_input(tmp_path):
    with pytest.raises(InputError, match=r"absent\.py is not a Python file"):
        Registry([tmp_path / "absent.py"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dept": 3}, r"no option mine\.dept\. Did you mean 'depth'"),
        ({"depth": "deep"}, r"mine\.depth cannot be 'deep'"),
    ],
)
def test_a_bad_option_names_its_component(plugin, options, message):
    with pytest.raises(InputError, match=message):
        Registry([plugin()]).options("mine", {"mine": options})


def test_a_name_is_looked_up_within_its_kind():
    with pytest.raises(InputError, match=r"No scorer called 'boostng'.*Did you mean 'boosting'"):
        Registry().get(Scorer, "boostng")
    with pytest.raises(InputError, match="No criterion called 'boosting'"):
        Registry().get(Criterion, "boosting")


def test_a_crash_is_blamed_but_a_refusal_passes_through(plugin):
    registry = Registry([plugin()])
    scorer = registry.get(Scorer, "mine")
    with (
        pytest.raises(PluginError, match=r"scorer 'mine' of ours\.py failed: KeyError"),
        registry.running(scorer),
    ):
        raise KeyError("age")
    with pytest.raises(CannotCompute), registry.running(scorer):
        raise CannotCompute("No.")
