import numpy as np
import pytest

import auditkit
from auditkit.simulation import World, simulate
from tests.conftest import QUICK, ROLES

IDS = ".roster tbody td:first-child"
ROW = r"Doctor (\d+) ?(?:North|South)"
"""In the printed text of the `doctors` audit, the start of a row of the list."""
AWKWARD_IDS = [
    "<script>alert(1)</script>",
    "</script><img src=x onerror=alert(1)>",
    "../x",
    "CON",
    "smith",
    "Smith",
    "$x^2$ {n} {{7*7}}",
    "=1+1",
    "王医生",
    "محمد",
    "Zoë Ångström",
    "<hole 1> %s",
]
AWKWARD_GROUP = '<img src="file:///no/such/file"> & $1'


@pytest.fixture(scope="package")
def awkward(tmp_path_factory):
    """A whole audit of simulated makers whose ids and labels would do harm if they did not stay text."""
    world = World(
        makers=40, cases=250, prevalence=0.3, auc=0.82, skill=0.8, skill_spread=0.5, regions=2, minority=0.3
    )
    cases = simulate(world, 2).cases
    cases["maker"] = cases["maker"].cat.rename_categories(
        [*AWKWARD_IDS, *cases["maker"].cat.categories[len(AWKWARD_IDS) :]]
    )
    cases["region"] = cases["region"].cat.rename_categories([AWKWARD_GROUP, "North"])
    cases["community"] = np.where(cases["community"] == "A", "</text><b>A", "@B")
    settings = {
        "group": "region",
        "protected": "community",
        "title": "<i>Q1</i> audit",
        "auditor": "Audit & Co <x>",
    }
    return auditkit.audit(cases, **ROLES, **settings).write(tmp_path_factory.mktemp("awkward") / "out")


@pytest.fixture(scope="package")
def doctors(tmp_path_factory):
    """30 simulated doctors in two regions, of whom Müller is far the worst and Doctor 3 works in both."""
    world = World(makers=30, cases=200, prevalence=0.3, auc=0.85, regions=2)
    cases = simulate(world, 4, skill=[0, *np.linspace(0.5, 1.7, 29)]).cases
    cases["maker"] = cases["maker"].cat.rename_categories(["Müller", *(f"Doctor {n}" for n in range(2, 31))])
    cases["region"] = cases["region"].cat.rename_categories(["North", "South"])
    cases.loc[cases["maker"] == "Doctor 3", "region"] = ["North", "South"] * 100
    settings = {"analysis": "groups", "group": "region", "maker_word": "doctor", "reply_by": "2027-03-31"}
    audit = auditkit.audit(cases, **ROLES, **QUICK | settings, reply_to="Office <b>, audit@example.org")
    return audit.write(tmp_path_factory.mktemp("doctors") / "out")


def place_of(maker):
    """JavaScript that finds where the funnel's own tick labels put a maker's row, in the window."""
    return f"""(() => {{
        const svg = [...document.querySelectorAll("svg.panel")].find((panel) => panel.clientWidth);
        svg.scrollIntoView({{ block: "center" }});
        const read = (anchor, along, value) => {{
            const [a, b] = [...svg.querySelectorAll(`text[text-anchor=${{anchor}}]`)]
                .map((tick) => [Number(tick.textContent.replace("−", "-")), Number(tick.getAttribute(along))])
                .filter(([tick]) => !isNaN(tick));
            return a[1] + ((value - a[0]) * (b[1] - a[1])) / (b[0] - a[0]);
        }};
        const x = read("middle", "x", {maker["human_only"] + maker["machine_only"]});
        const at = new DOMPoint(x, read("end", "y", {maker["gain"]}) - 4).matrixTransform(svg.getScreenCTM());
        return [at.x, at.y];
    }})()"""
