from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

from auditkit.testing import check


def write_xml(frame, folder):
    root = ElementTree.Element("cases")
    for row in frame.to_dict("records"):
        ElementTree.SubElement(root, "case", {name: str(v) for name, v in row.items() if pd.notna(v)})
    ElementTree.ElementTree(root).write(folder / "cases.xml", encoding="utf-8")
    return folder / "cases.xml"


def test_the_adapter():
    check("xml", write=write_xml)


@pytest.mark.parametrize("name", ["scorecard", "sign_test", "flag_shift", "flag_rates"])
def test_the_other_components(name):
    check(name)


def test_the_single_file():
    check("overlooked", plugins=[Path(__file__).parents[1] / "overlooked.py"])
