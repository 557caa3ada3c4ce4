"""Which folders may be pooled, under which settings, and how each departs from them."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from ..engine.registry import PACKAGE, Registry
from ..errors import InputError, flag_of
from ..results.record import MAY_NAME_MAKERS, WITHHELD
from ..settings.model import Assertions, Local, Methods, Protocol, Roles, Settings
from ..settings.protocol import BINDING, Departure, as_typed, departures, meaning, prescribed
from .duplicates import leave_out_duplicates
from .submissions import Submission

T = TypeVar("T")
_NAMED_ROLES = ("outcome", "protected", "group", "regress")
_HARMLESS = ("seed", "set", "estimator")
"""A seed favours nobody, and options are compared one by one."""
_INHERITED = (*Roles.model_fields, *Assertions.model_fields, "maker_word", "case_word", "outcome_word")


def pooled(submissions: Iterable[Submission]) -> list[Submission]:
    return [each for each in submissions if each.status == "pooled"]


def hold_to_protocol(
    submissions: Sequence[Submission], protocol: Protocol | None, registry: Registry
) -> None:
    for each in (each for each in submissions if "decision" in each.settings):
        try:
            _check_settings(each, registry)
            if protocol:
                each.deviations = list(departures(protocol, each.settings, each.options, registry))
        except InputError as error:
            each.leave_out("unusable", f"Its settings cannot be read. {error}")


def screen(submissions: Sequence[Submission], protocol: Protocol | None, shared: bool) -> list[Submission]:
    """The folders to pool: those that are like most, and repeat no other.

    It starts afresh each time, so that a folder which proves unusable has displaced no sound one.
    """
    for each in (each for each in submissions if each.status in ("duplicate", "incomparable")):
        each.status, each.problem, each.duplicate_of = "pooled", "", None
    kinds = {each: _kind(each, protocol, shared) for each in pooled(submissions)}
    votes: Counter[str] = Counter()
    for each in {each.sha256: each for each in kinds}.values():
        # Those who follow the protocol outvote any number who do not.
        votes[repr(kinds[each])] += 1 if each.deviations else len(kinds) + 1
    usual = max(kinds.values(), key=lambda kind: votes[repr(kind)], default={})
    leave_out_duplicates(sorted(kinds, key=lambda each: (kinds[each] != usual, len(each.deviations))))
    for each in pooled(submissions):
        if what := next((what for what in usual if kinds[each][what] != usual[what]), None):
            said = Departure(what, as_typed(usual[what]), as_typed(kinds[each][what]))
            each.leave_out("incomparable", f"{said} as in the pooled audits.")
    return pooled(submissions)


def recorded_protocol(submissions: Sequence[Submission], registry: Registry) -> Protocol | None:
    """The protocol under which most of the folders say that they were made."""
    found = [each.settings.get("protocol") for each in submissions if each.saved]
    keys = [str(each.get("fingerprint")) if isinstance(each, dict) else None for each in found]
    if (key := _majority(keys)) is None:
        return None
    try:
        # The fingerprint is each folder's own word, so its settings need a majority too.
        copies = [
            Protocol.checked(each) for each, own in zip(found, keys, strict=True) if each and own == key
        ]
        return _commonest(copies, lambda each: json.dumps(prescribed(each, registry), sort_keys=True))
    except (InputError, AttributeError, TypeError, ValueError):
        return None


def _check_settings(one: Submission, registry: Registry) -> None:
    if local := sorted(one.settings.keys() & Local.model_fields.keys()):
        raise InputError(f"They hold {local[0]}, which auditkit never saves.")
    assert one.saved is not None
    withheld = {name: WITHHELD for name in MAY_NAME_MAKERS if one.settings.get(name) == WITHHELD}
    read = Settings.checked({name: value for name, value in one.settings.items() if name not in withheld})
    one.saved.settings = read.model_dump(mode="json", exclude={*Local.model_fields}) | withheld
    for name in one.settings["set"].keys() & registry.names:
        registry.options(name, one.settings["set"])


def _kind(one: Submission, protocol: Protocol | None, shared: bool) -> dict[str, Any]:
    """All that must be equal for two audits' counts to mean the same."""
    assert one.saved is not None
    given, one.names = one.settings, {}
    for role in _NAMED_ROLES if protocol else ():
        # A name that the protocol has is that column, wherever it stands. The rest match in order.
        common = {_plain(name): name for name in (protocol.settings.get(role, ()) if protocol else ())}
        named = {name: common.pop(_plain(name)) for name in given[role] if _plain(name) in common}
        others = [name for name in given[role] if name not in named]
        one.names |= named | dict(zip(others, common.values(), strict=False))
    outcomes = sorted(one.names.get(name, name) for name in given["outcome"])
    kind = {
        "A machine to compare with": bool(one.saved.criterion),
        **{flag_of(role): "given" if given[role] else None for role in ("maker", "decision")},
        "--outcome": outcomes if len(outcomes) != 1 else "one column",
        "--outcome-affected": given["outcome_affected"] if outcomes else None,
        "--missing-outcomes": given["missing_outcomes"] if outcomes else None,
        "The criterion of the verdicts": sorted(set(one.saved.criterion.values())),
    }
    return kind | {"The key of the pseudonyms": one.saved.pseudonyms if shared else None}


def common_settings(
    audits: Sequence[Submission], protocol: Protocol | None, registry: Registry
) -> dict[str, Any]:
    """The protocol's settings and, where it is silent, those of most audits or else the defaults.

    It notes each audit's differences from them, and gives the columns their common names.
    """
    fixed = prescribed(protocol, registry) if protocol else {"set": {}}
    defaults = Settings().model_dump(mode="json")
    common = {name: _commonest([each.settings[name] for each in audits]) for name in _INHERITED}
    for each in audits:
        each.differences = []

    def settle(flag: str, values: list[Any], default: Any, name: str = "") -> Any:
        meant = [json.dumps(meaning(name, value), sort_keys=True) for value in values]
        usual = _majority(meant)
        chosen = default if usual is None else values[meant.index(usual)]
        for each, value in zip(audits, values, strict=True):
            if name not in _HARMLESS and meaning(name, value) != meaning(name, chosen):
                each.differences.append(Departure(flag, as_typed(chosen), as_typed(value)))
        return chosen

    for name in (name for name in BINDING if name not in (*fixed, "outcome_affected")):
        common[name] = settle(flag_of(name), [each.settings[name] for each in audits], defaults[name], name)
    common |= {name: value for name, value in fixed.items() if name != "outcome_affected"}
    common["set"] = {name: dict(options) for name, options in fixed["set"].items()}
    asked = {
        (name, option) for each in audits for name, own in each.settings["set"].items() for option in own
    }
    for name, option in sorted(asked):
        if name in registry.names and option not in fixed["set"].get(name, {}):
            default = registry.options(name, {}).model_dump(mode="json")[option]
            values = [each.settings["set"].get(name, {}).get(option, default) for each in audits]
            common["set"].setdefault(name, {})[option] = settle(f"--set {name}.{option}", values, default)
    versions = [
        {u.version for u in each.saved.components if u.provider == PACKAGE} for each in audits if each.saved
    ]
    settle("auditkit's version", list(map(sorted, versions)), sorted(max(versions, key=sorted)))
    machines = ["fitted" if each.settings["features"] else "given" for each in audits]
    if audits[0].saved and audits[0].saved.criterion:
        settle("The machine", machines, "given")
    # Roles that exclude one another come from one audit.
    first = next(each for each in audits if each.settings["outcome"] == common["outcome"])
    common |= {role: first.settings[role] for role in ("score", "features", "other_score")} | {
        "threshold": []
    }
    common["outcome"] = [first.names.get(name, name) for name in common["outcome"]]
    _share_names(audits, common)
    return {
        name: value
        for name, value in common.items()
        if name in (*_INHERITED, *BINDING, *Methods.model_fields)
    }


def _share_names(audits: Sequence[Submission], common: dict[str, Any]) -> None:
    """One outcome is the outcome, whatever it is called. Other columns match by name, in any case."""
    spelt: dict[str, str] = {}
    for role in _NAMED_ROLES[1:]:
        every: dict[str, None] = {}
        for each in audits:
            for name in each.settings[role]:
                own = each.names.get(name, name)
                each.names[name] = spelt.setdefault(_plain(own), own)
                every[each.names[name]] = None
        common[role] = list(every)
    for each in audits if len(common["outcome"]) == 1 else ():
        each.names[each.settings["outcome"][0]] = common["outcome"][0]


def _plain(column: str) -> str:
    return " ".join(column.casefold().replace("_", " ").split())


def _commonest(values: list[T], as_text: Callable[[T], str] = repr) -> T:
    texts = list(map(as_text, values))
    return values[texts.index(Counter(texts).most_common(1)[0][0])]


def _majority(values: Sequence[T]) -> T | None:
    return next((value for value, n in Counter(values).most_common(1) if 2 * n > len(values)), None)
