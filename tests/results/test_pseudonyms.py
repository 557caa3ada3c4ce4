import re

import pandas as pd
import pytest

import auditkit
from auditkit.results.pseudonyms import Pseudonyms
from tests.conftest import QUICK, ROLES

KEY = b"a secret of some length"


@pytest.fixture
def key(tmp_path):
    (tmp_path / "key").write_bytes(KEY + b"\n")
    return tmp_path / "key"


def test_no_id_survives_and_no_result_changes(clinic, key, tmp_path):
    settings = ROLES | {"group": "region", "protected": "community", "pdf": False}
    blind = auditkit.audit(clinic, **settings, pseudonym_key=key)
    for path in blind.write(tmp_path / "out").rglob("*.*"):
        assert not re.search(rb"\bD-\d\d\b|" + KEY, path.name.encode() + path.read_bytes()), path
    named = auditkit.audit(clinic, **settings).makers
    named["maker"] = named["maker"].map(Pseudonyms(KEY).name)
    pd.testing.assert_frame_equal(blind.makers, named.sort_values("maker", ignore_index=True))
    assert auditkit.verify(tmp_path / "out", clinic, pseudonym_key=key)


def test_another_key_gives_other_names():
    assert Pseudonyms(KEY).name("D-01") != Pseudonyms(KEY + b"!").name("D-01")


def test_a_guessable_key_is_refused(clinic, key):
    key.write_text("1234")
    with pytest.raises(auditkit.InputError, match="16 or more bytes"):
        auditkit.audit(clinic, **ROLES, **QUICK, pseudonym_key=key)
