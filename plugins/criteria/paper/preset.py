"""--preset paper"""

import auditkit as ak

PAPER = ak.Preset(
    name="paper",
    description="Follow the protocol of Hong, Lin, Tang and Wang (2019) as printed.",
    settings={
        "scorer": "random_forest",
        "criterion": (
            "bayes",
            "ellipse",
            "bootstrap_percentile",
            "bootstrap_basic",
            "bootstrap_reverse",
            "all",
        ),
        "min_cases": 300,
        "set": {"bayes": {"prior": 0.01}, "ellipse": {"radius": 2}, "handover": {"split": "cell"}},
    },
)
