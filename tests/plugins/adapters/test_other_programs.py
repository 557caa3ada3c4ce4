"""Files that LibreOffice and R write give the cases that were handed to them."""

import subprocess

import pytest
import xlsxwriter

from tests.plugins.adapters.formats import program, write, written_by_r
from tests.reading.loading import cases_of, names, plain, records, refusal

FRAME = records(makers=("Ann", "007", "7", "O’Neil", "Müller"))
ROLES = {"case": "case_id", "group": "ward", "date": "day"}
FROM_R = {
    "haven.dta": "haven::write_dta(d, f)",
    "haven.sav": "haven::write_sav(d, f)",
    "haven.zsav": "haven::write_sav(d, f, compress = 'zsav')",
    "haven.sas7bdat": "haven::write_sas(d, f)",
    "haven5.xpt": "haven::write_xpt(d, f, version = 5)",
    "haven8.xpt": "haven::write_xpt(d, f, version = 8)",
    "foreign.dta": "foreign::write.dta(transform(d, maker = factor(iconv(maker, 'UTF-8', 'CP1252'))), f)",
    "base.csv": "write.csv(d, f)",
    "semicolons.csv": "write.csv2(d, f, fileEncoding = 'CP1252')",
    "base.csv.gz": "write.csv(d, gzfile(f))",
    "base.tsv": "write.table(d, f, sep = '\\t', row.names = FALSE, qmethod = 'double')",
}


@pytest.fixture(scope="module")
def from_r(tmp_path_factory):
    return written_by_r(FRAME, FROM_R, tmp_path_factory.mktemp("r"))


@pytest.mark.parametrize("name", FROM_R)
def test_files_from_r(from_r, name):
    # The package foreign saves a date as a count of days with no format.
    counted = {"date_format": "stata"} if name == "foreign.dta" else {}
    assert plain(cases_of(from_r / name, **ROLES, **counted)) == plain(cases_of(FRAME, **ROLES))


@pytest.fixture(scope="module")
def from_libreoffice(tmp_path_factory):
    folder = tmp_path_factory.mktemp("libreoffice")
    write(FRAME, folder, "xlsx")
    for name in ("merged", "stray"):
        with xlsxwriter.Workbook(folder / f"{name}.xlsx") as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(
                [["decision", "maker", "outcome", "score"], *[[0, "B", 0, 0.1]] * 3]
            ):
                sheet.write_row(number + 2, 1, row)
            sheet.write("D4", 1)
            sheet.merge_range("C4:C5", "A")
            if name == "stray":
                sheet.write("T1048576", "x")
    office = [program("soffice"), f"-env:UserInstallation={(folder / 'profile').as_uri()}", "--headless"]
    # Each start takes over a second, and an .xlsm is an .xlsx that may hold macros.
    for ending in ("ods", "xls", "xlsm"):
        files = ["cases.xlsx", "merged.xlsx", *["stray.xlsx"] * (ending == "ods")]
        command = [*office, "--convert-to", ending, "--outdir", "saved", *files]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / "saved"


@pytest.mark.parametrize("ending", ["ods", "xls", "xlsm"])
def test_files_from_libreoffice(from_libreoffice, ending):
    assert plain(cases_of(from_libreoffice / f"cases.{ending}", **ROLES)) == plain(cases_of(FRAME, **ROLES))


@pytest.mark.parametrize("ending", ["ods", "xls", "xlsm"])
def test_merged_cells_from_libreoffice(from_libreoffice, ending):
    assert names(cases_of(from_libreoffice / f"merged.{ending}").maker) == ["A", "A", "B"]


def test_a_stray_cell_from_libreoffice(from_libreoffice):
    assert "reaches row 1,048,576 and column 20" in refusal(from_libreoffice / "stray.ods")
