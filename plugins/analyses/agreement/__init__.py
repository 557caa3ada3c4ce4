"""How far the criteria agree, and pictures of how the paper's two main criteria decide."""

from collections.abc import Iterator
from contextlib import suppress

from auditkit import Analysis, CannotCompute, Context, Options, Section, Verdicts, hookimpl

from .comparison import TITLE, comparison_section
from .pictures import ellipse_section, posterior_section
from .segments import segment_tables


def _run(context: Context, options: Options) -> list[Section]:
    found: dict[str, Verdicts] = {}
    for criterion in context.criteria:
        # The `verdicts` analysis lists the criteria that could not be applied, with their reasons.
        with suppress(CannotCompute):
            found[criterion.name] = context.verdicts(criterion.name)
    pictures = {"ellipse": ellipse_section, "bayes": posterior_section}
    compared = comparison_section(context, found)
    compared.tables += segment_tables(context, found)
    return [
        compared,
        *(draw(context) for name, draw in pictures.items() if name in found),
    ]


@hookimpl
def auditkit_analyses() -> Iterator[Analysis]:
    yield Analysis(
        name="agreement",
        description="How far the criteria agree, what each controls, and how the ellipse and bayes decide.",
        run=_run,
        title=TITLE,
        part="criteria",
        order=10,
    )
