"""The built-in readers. Each imports its library only when it is asked to read."""

from collections.abc import Iterator

import auditkit as ak

from .columnar import ARROW, DATAFRAME, PARQUET
from .database import SQL
from .delimited import CSV
from .imrmc import IMRMC
from .json_lines import JSON_LINES
from .r_data import R
from .statistical import SAS, SPSS, STATA
from .workbook import EXCEL


@ak.hookimpl
def auditkit_adapters() -> Iterator[ak.Adapter]:
    yield from (ARROW, CSV, DATAFRAME, EXCEL, IMRMC, JSON_LINES, PARQUET, R, SAS, SPSS, SQL, STATA)
