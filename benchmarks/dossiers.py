"""What a dossier costs, as HTML and as PDF."""

import io
import re

import matplotlib.figure
import weasyprint

import auditkit
from auditkit.report.pages import Pages
from auditkit.report.printing import print_many
from benchmarks.measuring import report, timed
from benchmarks.national import national

PRINTED = 200


def plain_loop(pages, audit, makers):
    """The same dossiers the usual way: one matplotlib figure and one WeasyPrint call each."""
    curve = next(f for s in audit.results.sections for f in s.figures if f.name == "roc").panels[0].layers[1]
    rates = audit.makers.set_index("maker")
    for maker in makers:
        figure, drawn = matplotlib.figure.Figure(figsize=(5.6, 2.5), layout="constrained"), io.StringIO()
        axes = figure.subplots(subplot_kw={"xlabel": "False alarm rate", "ylabel": "Events caught"})
        axes.plot(curve.x, curve.y, rates.loc[maker, "fpr"], rates.loc[maker, "tpr"], "s")
        figure.savefig(drawn, format="svg")
        svg = drawn.getvalue()[drawn.getvalue().index("<svg") :]
        page = re.sub(
            r'<svg class="panel".*?</svg>', lambda _, svg=svg: svg, pages.dossier("maker", maker), count=1
        )
        weasyprint.HTML(string=page).write_pdf(pdf_tags=True)


def main():
    roles = {role: role for role in ("maker", "decision", "outcome", "score")}
    audit = auditkit.audit(national(), **roles, outcome_affected=False, group="region", protected="community")
    written = sum(1 for _ in Pages(audit.results).dossiers())
    cost = timed(lambda: sum(1 for _ in Pages(audit.results).dossiers()))
    report(f"One HTML dossier of {written}, set-up included, ms", 1000 * cost.wall / written, at_most=3)

    pages = Pages(audit.results)
    makers = audit.makers.query("verdict != 'insufficient'")["maker"].head(PRINTED).tolist()

    def ours():
        print_many(
            [pages.dossier("maker", maker, paper=True) for maker in makers], pages.style, auditkit.Workers(2)
        )

    fast, slow = timed(ours, repeats=1).wall, timed(lambda: plain_loop(pages, audit, makers), repeats=1).wall
    report(f"{PRINTED} PDF dossiers on two cores, s", fast)
    report("  the plain loop, s", slow)
    report("  times faster", slow / fast, at_least=2.5)


if __name__ == "__main__":
    main()
