"""The worlds in which criteria are tried."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Floats, Ints
from ..evidence import Evidence
from ..simulation import World, simulate

MAKERS_A_WORLD = 2000
FEWEST_AUDITS, MOST_AUDITS = 10, 200


@dataclass(frozen=True)
class Scenario:
    """A world, and the truth about its makers."""

    name: str
    title: str
    world: World
    """Its `skill` and `skill_spread` are not used."""
    skills: tuple[float, ...] = (1,)
    """Dealt to the makers in turn. 1 is exactly as good as the machine; less is worse, and more is better."""
    caseloads: Ints | None = None
    """One for each maker, in place of the world's."""

    @property
    def makers(self) -> int:
        return self.world.makers if self.caseloads is None else len(self.caseloads)

    @property
    def audits(self) -> int:
        """How many audits are simulated by default."""
        return min(max(math.ceil(MAKERS_A_WORLD / self.makers), FEWEST_AUDITS), MOST_AUDITS)

    def draw(self, rng: np.random.Generator) -> tuple[Evidence, Floats]:
        """One simulated audit, and each maker's skill."""
        skill = np.resize(np.asarray(self.skills, dtype=float), self.makers)
        evidence = simulate(self.world, rng, caseloads=self.caseloads, skill=skill).evidence()
        return replace(evidence, random_assignment=self.world.case_mix == 0), skill


def _standard(name: str, title: str, *skills: float, cases: int = 1000, **world: Any) -> Scenario:
    return Scenario(name, title, World(cases=cases, **world), skills or (1,))


STANDARD = (
    _standard("small", "40 cases each", cases=40),
    _standard("same_mix", "1,000 cases each, same case mix"),
    _standard("mixed", "1,000 cases each, case mix differs", case_mix=0.3),
    _standard("mixed_large", "3,000 cases each, case mix differs", cases=3000, case_mix=0.3),
    _standard("tied", "1,000 cases each, ten distinct scores", score_levels=10),
    _standard("clustered", "1,000 rows each, four rows a patient", rows_per_patient=4),
    _standard("half_worse", "1,000 cases each, half of the makers decide at random", 1, 0),
    _standard("worse", "1,000 cases each, all makers at a fifth of the machine's skill", 0.2),
    _standard(
        "worse_common",
        "500 cases each, 30% prevalence, AUC 0.84, all makers at 80% of the machine's skill",
        0.8,
        cases=500,
        prevalence=0.3,
        auc=0.84,
    ),
    _standard("better", "1,000 cases each, all makers at 1.8 times the machine's skill", 1.8),
)
"""100 makers an audit; 5.4% prevalence and an AUC of 0.70 unless the title says otherwise."""
