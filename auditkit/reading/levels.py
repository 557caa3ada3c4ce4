"""Decisions, outcomes and treatments as people write them. A meaning is certain or stated, never guessed."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..errors import InputError, did_you_mean
from ..model.arrays import Ints
from ..model.cases import UNKNOWN
from ..model.partitions import lookup
from .columns import RawColumn, count_codes
from .text import EMPTY_DECIMALS, NA_STRINGS, normalize

ABSTAINED = -2
NOT_RECORDED = "not recorded"
YES = frozenset({"1", "yes", "y", "true", "t", "ja", "wahr", "oui", "vrai", "sí", "si", "sim", "да", "是"})
NO = frozenset({"0", "no", "n", "false", "f", "nein", "falsch", "non", "faux", "nee", "não", "нет", "否"})
MAX_LEVELS = 200
RARE_SHARE = 0.01
RARE_COUNT = 3
"""An undeclared level above 1 with a smaller share of the rows, or fewer rows, is taken for a slip."""


class RoleLabels(NamedTuple):
    """What yes and no mean in a role, and the options by which a user says which labels are which."""

    yes_option: str
    no_option: str
    yes_means: str
    no_means: str
    order_option: str = ""


DECISION = RoleLabels("--flagged", "--unflagged", "a flag", "no flag", "--decision-order")
OUTCOME = RoleLabels("--positive", "--negative", "the event", "no event")
TREATMENT = RoleLabels("--treated", "--control", "shown", "not shown")
RECOMMENDATION = RoleLabels("", "", "a flag", "no flag", "--recommendation-order")


@dataclass(frozen=True)
class CodedLevels:
    """A column of levels from 0 upward, with UNKNOWN where missing and ABSTAINED for an abstention."""

    codes: Ints
    levels: tuple[str, ...]
    first_yes: int
    """The lowest level that counts as a yes."""
    meanings: dict[str, list[str]]
    """For the report: the labels that were read as each thing."""


def label_key(label: str) -> str:
    """A label without its case, spaces or empty decimals."""
    return re.sub(EMPTY_DECIMALS, r"\1\2", normalize(label))


def is_yes_or_no(keys: set[str]) -> bool:
    """Whether each of these labels is certainly a yes or a no."""
    return not _uncertain(keys)


def _uncertain(keys: set[str]) -> set[str]:
    letters = keys & {"t", "f"}
    # Among other labels and without its partner, F may be a flag, and T a transfer.
    return (keys - YES - NO) | (letters if len(letters) == 1 < len(keys) else set())


class LevelLabels(NamedTuple):
    """The labels of each level, from the lowest."""

    levels: Sequence[set[str]]
    names: Sequence[str]
    first_yes: int = 1


class Vocabulary:
    """The distinct labels of a column. The last entry stands for its blank cells."""

    def __init__(self, column: RawColumn, role: RoleLabels) -> None:
        self.column, self.role = column, role
        if len(column.coded.texts) > MAX_LEVELS:
            raise column.refuse_text(
                ~np.isin(np.asarray(column.coded.texts), ["0", "1"]),
                f"is one of {len(column.coded.texts):,} different values, where a few labels such as 0 and 1 "
                "were expected. Is this the right column?",
            )
        stored = [*column.coded.texts.to_pylist(), ""]
        labels = column.value_labels
        self.shown = [labels.get(text, text) for text in stored]
        self.keys = [label_key(text) for text in self.shown]
        self._codes = [label_key(text) for text in stored]

    def named(self, labels: Sequence[str]) -> set[str]:
        """The keys of the labels that the user named, by their text or else by their code."""
        wanted = {label_key(label) for label in labels}
        codes = wanted - set(self.keys)
        return {k for k, code in zip(self.keys, self._codes, strict=True) if k in wanted or code in codes}

    def texts(self, keys: set[str]) -> list[str]:
        return sorted({shown for k, shown in zip(self.keys, self.shown, strict=True) if k in keys})

    def rows_with(self, keys: set[str]) -> int:
        counts = count_codes(self.column.coded.codes, len(self.keys) - 1)
        return sum(int(n) for k, n in zip(self.keys, counts, strict=False) if k in keys)

    def refuse(self, keys: set[str], problem: str) -> InputError:
        """An error at the first cell that holds one of these labels."""
        rows = self.column.coded.per_cell(np.array([k in keys for k in self.keys[:-1]]), False)
        label = self.shown[self.column.coded.codes[np.argmax(rows)]]
        return self.column.refuse(rows, f"{label[:60]!r} {problem}")

    def in_stated_order(
        self, labels: set[str], ordered: list[str], yes: Sequence[str], no: Sequence[str]
    ) -> LevelLabels:
        option = self.role.order_option
        levels = [self.named([label]) or {label_key(label)} for label in ordered]
        if not 2 <= len(levels) == len(set().union(*levels)) <= 127:
            raise InputError(f"{option} needs two or more different labels, separated by commas.")
        if stray := labels.difference(*levels):
            raise self.refuse(stray, f"is not in {option} ({', '.join(ordered)}). {self._remedies()}")

        def places(named: Sequence[str]) -> list[int]:
            keys = self.named(named) | {label_key(label) for label in named}
            return [place for place, level in enumerate(levels) if level & keys]

        flagged, passed = places(yes), places(no)
        first_yes = min(flagged, default=max(passed, default=0) + 1)
        strictest = list(range(first_yes, len(levels)))
        if not 0 < first_yes < len(levels) or (yes and flagged != strictest) or set(passed) & set(strictest):
            raise InputError(
                f"{self.role.yes_option} must name the last levels of {option} ({', '.join(ordered)}), "
                "with none skipped, and leave at least the first."
            )
        return LevelLabels(levels, ordered, first_yes)

    def as_named(self, labels: set[str], yes: Sequence[str], no: Sequence[str]) -> LevelLabels:
        role = self.role
        yeses, noes = self.named(yes), self.named(no)
        named, option = (yes, role.yes_option) if yes else (no, role.no_option)
        if not (yeses if yes else noes):
            hint = did_you_mean(named[0], self.texts(labels))
            raise InputError(f"{self.column.title} has no label {named[0]!r}, which {option} names. {hint}")
        rest = labels - yeses - noes
        if yes and no and rest:
            raise self.refuse(
                rest, f"is in neither {role.yes_option} nor {role.no_option}. {self._remedies()}"
            )
        if yes and not no and (scale := _end_of_a_scale(labels, yeses)):
            return scale
        one_meaning = (rest <= NO and (yeses | noes) <= YES) or (rest <= YES and (yeses | noes) <= NO)
        if len(rest) > 1 and not one_meaning:
            other = role.no_option if yes else role.yes_option
            meaning = role.no_means if yes else role.yes_means
            rarest = min(sorted(rest), key=lambda label: self.rows_with({label}))
            flags = " ".join(f"{other} {shlex.quote(label)}" for label in self.texts(rest)[:12])
            raise self.refuse(
                {rarest},
                f"is a third value. If every other label means {meaning}, give {flags}. {self._remedies()}",
            )
        levels = [noes | rest, yeses] if yes else [noes, rest]
        return LevelLabels(levels, [", ".join(self.texts(level)) or "other" for level in levels])

    def undeclared(self, labels: set[str], ordinal: bool) -> LevelLabels:
        role = self.role
        others = _uncertain(labels)
        if not others:
            return LevelLabels([labels & NO, labels & YES], ("0", "1"))
        if ordinal and "0" in labels and all(re.fullmatch(r"[0-9]", label) for label in labels):
            names = [str(level) for level in range(int(max(labels)) + 1)]
            fewest = max(RARE_COUNT, RARE_SHARE * self.rows_with(labels))
            if len(names) - len(labels) <= 1 and all(self.rows_with({label}) >= fewest for label in others):
                return LevelLabels([{name} for name in names], names)
        listed = ", ".join(repr(label[:30]) for label in self.texts(labels)[:8]) + ", ..." * (len(labels) > 8)
        by_order = f"give the levels from most lenient to strictest with {role.order_option}"
        if (labels - others) & YES and (labels - others) & NO:
            levels = f" If it is a level of its own, {by_order}." if role.order_option else ""
            raise self.refuse(
                others, f"is a third value in a column that holds {listed}. {self._remedies()}{levels}"
            )
        ways = [f"name what counts as {role.yes_means} with {role.yes_option}"] * bool(role.yes_option)
        ways += [by_order] * bool(role.order_option)
        raise self.refuse(
            others,
            f"has no certain meaning. The column holds {listed}, and a wrong guess would reverse the "
            f"results: {', or '.join(ways)}.",
        )

    def _remedies(self) -> str:
        abstain = ", or --abstain VALUE if no decision was made" if self.role is DECISION else ""
        return f"Correct it if it is a slip, or {self.column.missing_hint}{abstain}."


def _end_of_a_scale(labels: set[str], yeses: set[str]) -> LevelLabels | None:
    """Consecutive numbers, such as 1 to 5, of which the user named the highest or the lowest few."""
    if len(labels) < 3 or not all(re.fullmatch(r"0|[1-9][0-9]?", label) for label in labels):
        return None
    rising = sorted(labels, key=int)
    if int(rising[-1]) - int(rising[0]) >= len(rising):
        return None
    # A lone 1 among 1, 2 and 3 is as likely to be "yes", beside "no" and "not known".
    for names in (rising, rising[::-1]) if len(yeses) > 1 else (rising,):
        if set(names[-len(yeses) :]) == yeses != labels:
            return LevelLabels([{name} for name in names], names, len(names) - len(yeses))
    return None


def read_levels(
    column: RawColumn,
    role: RoleLabels,
    *,
    yes: Sequence[str] = (),
    no: Sequence[str] = (),
    order: str | None = None,
    abstain: Sequence[str] = (),
    ordinal: bool = False,
) -> CodedLevels:
    """Code a column. `ordinal` lets the numbers from 0 to k be levels without being declared."""
    vocabulary = Vocabulary(column, role)
    ordered = [label.strip() for label in order.split(",")] if order else []
    abstained = vocabulary.named(abstain)
    stated = vocabulary.named([*yes, *no, *ordered])
    if both := (vocabulary.named(yes) & vocabulary.named(no)) | (abstained & stated):
        raise InputError(f"{column.title}: the label {vocabulary.texts(both)[0]!r} was given two meanings.")
    labels = set(vocabulary.keys) - abstained
    missing = {"", *NA_STRINGS} - stated
    if not (labels & YES and labels & NO):
        missing.discard("none")  # Beside "minor" and "major" it is a level.
    labels -= missing
    if ordered:
        scale = vocabulary.in_stated_order(labels, ordered, yes, no)
    elif yes or no:
        scale = vocabulary.as_named(labels, yes, no)
    else:
        scale = vocabulary.undeclared(labels, ordinal)
    code = {k: level for level, keys in enumerate(scale.levels) for k in keys}
    code |= dict.fromkeys(abstained, ABSTAINED)
    table = np.array([code.get(k, UNKNOWN) for k in vocabulary.keys], np.int8)
    meanings = {
        role.yes_means: vocabulary.texts(set().union(*scale.levels[scale.first_yes :])),
        role.no_means: vocabulary.texts(set().union(*scale.levels[: scale.first_yes])),
        "an abstention": vocabulary.texts(abstained),
        NOT_RECORDED: vocabulary.texts(missing - abstained - {""}),
    }
    return CodedLevels(lookup(table, column.coded.codes), tuple(scale.names), scale.first_yes, meanings)
