"""The text format of iMRMC, the FDA's program for reader studies (github.com/DIDSR/iMRMC)."""

import csv

import pandas as pd

import auditkit as ak

from .text_files import ending, text_file

_COLUMNS = ["reader", "case", "modality", "rating"]
_TRUTH = ("-1", "truth")


def read(source: ak.Source, options: object) -> ak.Records:
    """A row for each rating, with its case's `truth`. A case with no row of truth has an unknown one."""
    with text_file(source, "iMRMC") as file, file.open() as text:
        lines = enumerate(text, 1)
        above = next((n for n, line in lines if line.strip().upper().startswith("BEGIN DATA")), None)
        if above is None:
            raise ak.InputError(
                f"{source.name} has no line 'BEGIN DATA:', after which iMRMC's ratings stand."
            )
        rows = {}
        for number, cells in enumerate(csv.reader(text, skipinitialspace=True), above + 1):
            cells = [cell.strip() for cell in cells]
            if any(cells) and (len(cells) < 4 or any(cells[4:])):
                raise ak.InputError(
                    f"Line {number} of {source.name} is not a reader, a case, a modality and a rating, with "
                    "commas between them."
                )
            if any(cells):
                rows[number] = cells[:4]
    frame = pd.DataFrame(list(rows.values()), index=list(rows), columns=_COLUMNS)
    for name in _COLUMNS[:3]:
        # iMRMC ignores spaces inside an id. The longest spelling stands for the rest.
        spellings = sorted(frame[name].unique(), key=lambda text: (len(text), text))
        standing = {"".join(text.split()): text for text in spellings}
        frame[name] = frame[name].map({text: standing["".join(text.split())] for text in spellings})
    stated = frame["reader"].astype(str).str.lower().isin(_TRUTH)
    truth, ratings = frame.loc[stated, ["case", "rating"]].drop_duplicates(), frame[~stated]
    if (twice := truth["case"].duplicated()).any():
        raise ak.InputError(f"Line {twice.idxmax()} of {source.name} gives a case a second, different truth.")
    ratings = ratings.assign(truth=ratings["case"].map(truth.set_index("case")["rating"]))
    details = {"encoding": file.encoding.name, "rows of truth": str(int(stated.sum()))}
    unended = None if file.ends_with_line_end or stated[-1:].any() else "rating"
    return ak.Records(ratings.reset_index(drop=True), details, rows=ratings.index.to_numpy(), unended=unended)


IMRMC = ak.Adapter(
    name="imrmc",
    description="iMRMC's text format for reader studies, as reader, case, modality, rating and truth.",
    claims=lambda source: ending(source) == ".imrmc",
    read=read,
)
