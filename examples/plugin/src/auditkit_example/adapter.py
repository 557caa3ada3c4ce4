"""An adapter returns the table as it was stored. auditkit works out what the cells mean."""

from xml.etree import ElementTree

import pandas as pd

from auditkit import Adapter, Options, Records, Source


class XmlOptions(Options):
    element: str = "case"
    """The element that holds one case in its attributes."""


def read(source: Source, options: XmlOptions) -> Records:
    with source.read_as("XML"):
        rows = [element.attrib for element in ElementTree.parse(source.location).iter(options.element)]
    frame = pd.DataFrame(rows, dtype=str)
    return Records(frame[source.choose(list(frame.columns))], {"element": options.element})


XML = Adapter(
    name="xml",
    description="An XML file with one element for each case.",
    options=XmlOptions,
    claims=lambda source: source.ends_with(".xml"),
    read=read,
)
