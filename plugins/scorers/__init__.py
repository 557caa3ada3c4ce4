"""The built-in scorers."""

from collections.abc import Iterator

from auditkit import Floats, InputError, Options, Scorer, ScoringTask, hookimpl


def given(task: ScoringTask, options: Options) -> Floats:
    """The score as it came."""
    if task.given is None:
        raise InputError("The scorer 'given' needs --score, the column that holds the machine's score.")
    return task.given


@hookimpl
def auditkit_scorers() -> Iterator[Scorer]:
    yield Scorer(
        name="given", description="The machine's own score, from the --score column.", score=given, fits=False
    )
