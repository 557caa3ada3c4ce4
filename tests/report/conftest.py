import numpy as np
import pytest

import auditkit
from auditkit.simulation import World, simulate
from tests.conftest import ROLES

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
