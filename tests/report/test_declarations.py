"""A report is built from what plugins declare, with no machine and even with no maker."""

import re

import numpy as np
import pytest

import auditkit as ak

STATUSES = (
    ak.Status("alarm", "Unusual [maker]", "machine"),
    ak.Status("usual", "Usual"),
    ak.Status("few", "Too few", "muted"),
)
CHAPTER = ak.Chapter("colleagues", "Among [makers]", order=15, terms={"Alarm": "Far from other [makers]."})


def colleagues(context, options):
    maker = context.cases.maker
    status = ["few", *["usual"] * (len(maker) - 2), "alarm"]
    columns = {
        "maker": ak.maker_id(maker.names, "[Maker]"),
        "n": ak.count(np.bincount(maker.codes)),
        "status": ak.verdict(status, "Status", statuses=STATUSES),
    }
    tally = {
        "status": ak.verdict(["alarm", "usual"], statuses=STATUSES),
        "makers": ak.count([1, len(maker) - 2]),
    }
    group = {
        "grouping": ak.label(["region"]),
        "group": ak.group_id(["North"]),
        "status": ak.verdict(["usual"], statuses=STATUSES),
    }
    tables = [
        ak.Table("colleagues", "Everyone", columns, scope="maker", role="roster"),
        ak.Table("colleague_counts", "How many", tally, role="tally"),
        ak.Table("colleague_groups", "By region", group, scope="group", role="headline"),
    ]
    finding = ak.Finding("One is.", question="Who is unusual?", support=len(context.cases))
    return [ak.Section("Colleagues", part="colleagues", findings=[finding], tables=tables)]


def audited(frame, run, *declared, **roles):
    step = ak.Analysis(name="mine", description="A test.", roles=tuple(roles), run=run)
    return ak.audit(frame, **roles, plugins=[step, *declared], analysis="mine", maker_word="judge", pdf=False)


def test_an_audit_with_no_machine_has_a_first_page_a_roster_and_dossiers(clinic, tmp_path, monkeypatch):
    monkeypatch.setattr("auditkit.report.recipients.EVERY_DOSSIER_UP_TO", 2)
    result = audited(clinic, colleagues, CHAPTER, maker="maker", decision="decision")
    folder = result.write(tmp_path / "out")
    page, makers = (folder / "index.html").read_text("utf-8"), result.makers["maker"].tolist()
    assert list(result.makers) == ["maker", "n", "status"]
    assert list(result.results.answers()) == [
        "Who was audited?",
        "What was left out?",
        "Who is unusual?",
        "Who is named?",
    ]
    assert f"<b>{len(makers)}</b> judges, who decided on <b>{len(clinic):,}</b> cases" in page
    assert ">Audit of judges</h1>" in page
    assert re.findall(r'<h2 id="\w+">(.*)<', page)[:2] == ["Among judges", "Data quality"]
    assert '<strong>1</strong><span class="verdict machine_better">Unusual judge<' in page
    assert re.findall(r'href="makers/(.*?).html', page)[0] == makers[-1]
    assert "Far from other judges." in page and "AUC" not in page
    assert {path.stem for path in folder.glob("makers/*")} == set(makers[1:])
    assert "Unusual judge</span></h2>" in (folder / f"makers/{makers[-1]}.html").read_text("utf-8")
    assert "Usual</span></h2>" in next(folder.glob("groups/*")).read_text("utf-8")
    assert (ak.open_audit(folder).write(tmp_path / "again") / "index.html").read_text("utf-8") == page


def test_an_audit_with_no_maker_renders(clinic, tmp_path):
    result = audited(clinic, lambda *_: [ak.Section("Rates", reason="None.")], decision="decision")
    page = (result.write(tmp_path / "out") / "index.html").read_text("utf-8")
    assert ">Audit of decisions</h1>" in page and f"The records of <b>{len(clinic):,}</b> cases" in page
    with pytest.raises(KeyError, match="no list of makers"):
        _ = result.makers


def test_a_chapter_must_be_declared_and_only_one_way(clinic):
    with pytest.raises(ak.PluginError, match=r"'mine'.*chapter 'colleagues'"):
        audited(clinic, colleagues, maker="maker", decision="decision")
    assert ak.Registry([CHAPTER, CHAPTER]).all(ak.Chapter).count(CHAPTER) == 1
    with pytest.raises(ak.PluginError, match="chapter called 'groups'"):
        ak.Registry([ak.Chapter("groups", "Teams", order=20)])


@pytest.mark.parametrize("role", ["roster", "tally"])
def test_a_table_must_fit_its_role(role):
    with pytest.raises(ValueError, match=role):
        ak.Table("mine", "Mine", {"n": ak.count([1])}, role=role)
