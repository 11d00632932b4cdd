"""The summary that Local Law 144 has an employer publish."""

import csv
import io
import re
import warnings

import pypdf
import pytest

import fairreport as fr
from fairreport.errors import InputError
from fairreport.regulations.ll144.public_summary import cautions, summary_html, summary_pdf
from fairreport.regulations.ll144.section import ll144_section
from tests.regulations.ll144.applicants import RULE, STAGES, applicants, expected
from tests.report import outputs
from tests.tools import assert_conforms, pdf_text, squeezed

STATED = {
    "system": "Ranker <b>4</b> #strong[x]",
    "issuer": "Audit firm",
    "date": "2026-03-02",
    "data_source": "Applications in 2025",
    "distribution_date": "2024-01-15",
    "notes": "The interview is outside our limit.",
}
DECIDED = RULE | {"favorable": "yes"}
VERDICT = re.compile(r"verdict|within|outside|inconclusive|not.assessed|\blimit|fifths", re.I)
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(scope="module")
def certificate():
    settings = {**DECIDED, "group": ["sex", "race", "age"], "score": "score"}
    return fr.certify(fr.audit_stages(applicants(), stage=STAGES, **settings), **STATED)


@pytest.fixture(scope="module")
def with_jobs():
    frame = applicants().assign(job=lambda f: [f"REQ-{8 + n % 5}" for n in f.index])
    audits = fr.audit_stages(frame, stage=STAGES, by="job", **DECIDED)
    return frame, fr.certify(audits, detail="full", **STATED).record


def text_of(html):
    return " ".join(outputs.page_words(html.decode()).split())


def test_it_has_what_the_rule_requires_and_no_verdict(certificate, tmp_path):
    assert certificate.verdict is fr.Verdict.OUTSIDE
    pdf = certificate.save_summary(tmp_path / "s.pdf", tmp_path / "s.html").read_bytes()
    html, frame = (tmp_path / "s.html").read_bytes(), applicants()
    reached = frame[frame.interview == "yes"]
    rows = expected(reached, ["sex", "race"], reached.offer == "yes")
    wanted = [
        *(STATED[name] for name in ("system", "issuer", "data_source")),
        *("March 2, 2026", "January 15, 2024", certificate.record.serial, "Stage 3 of 3: offer"),
        f"unknown category: {reached.sex.isna().sum()} applications",
        "not counted as rejected",
        *(f"{name} {n} {k} {k / n:.1%} {ratio:.3f}" for name, (n, k, ratio) in rows.items()),
    ]
    for text in (text_of(html), pdf_text(pdf, "-raw")):
        assert [phrase for phrase in wanted if squeezed(phrase) not in squeezed(text)] == []
        assert not VERDICT.search(text) and "young" not in text and "Partial" not in text
    reader = pypdf.PdfReader(io.BytesIO(pdf))
    assert len(reader.pages) <= 2 and not reader.attachments
    metadata = f"{reader.metadata} {reader.xmp_metadata.stream.get_data()}"
    assert not VERDICT.search(metadata + html.decode()) and b"<script" not in html
    for name in ("s.pdf", "s.html"):
        with pytest.raises(InputError):
            fr.load(tmp_path / name)


def test_every_jobs_tables_are_in_the_summary_and_the_spreadsheet(tmp_path):
    frame = applicants().assign(job=lambda f: [f"REQ-{8 + n % 5}" for n in f.index])
    audit = fr.audit(frame, **RULE, score="score", by="job", own_median=True)
    certificate = fr.certify(audit, **STATED)
    text = text_of(summary_html(fr.certify(audit, detail="full").record))
    section = str(ll144_section(audit.record, certificate.record))
    with certificate.save(tmp_path / "t.csv").open(encoding="utf-8-sig") as file:
        sheet = [row for row in csv.DictReader(file) if row["table"] == "Local Law 144"]
    assert re.findall(r"job: REQ-(\d+)", text) == ["8", "9", "10", "11", "12"]
    for job, rows in frame.groupby("job"):
        part, median = text.split(f"job: {job} ")[1].split("job: ")[0], rows.score.median()
        assert f"own median, {median:.10g}." in part and f"'{median:.10g}'" in section
        listed = {
            r["group"]: (int(r["people"]), int(r["count"])) for r in sheet if r["stratum"] == job
        }
        for columns in (["sex"], ["race"], ["sex", "race"]):
            for name, (n, k, _) in expected(rows, columns, rows.score > median).items():
                assert f"{name} {n} {k} " in part and listed.pop(name) == (n, k)
        assert not listed


def test_a_job_at_a_later_stage_counts_those_who_reached_it():
    frame = applicants()
    audit = fr.audit(frame, **DECIDED, stage=STAGES, decision="offer", by="job")
    text = text_of(summary_html(fr.certify(audit).record))
    for job, reached in frame[frame.interview == "yes"].job.value_counts().items():
        assert (
            f"job: {job} Contents Stage 3 of 3: offer · Selection rates · {reached} applications"
            in text
        )
    assert "A later stage counts only those who reached it." in text


@pytest.mark.slow
def test_every_stage_comes_before_any_job_and_the_contents_lead_to_each(with_jobs):
    frame, record = with_jobs
    pages = pdf_text(summary_pdf(record), "-raw").split("\f")
    start = next(at for at, page in enumerate(pages) if "REQ-" in page)
    assert start <= 2 and len(pages) - 1 <= start + 3
    assert "Stage 3 of 3: offer · Selection rates" in "".join(pages[:start])
    html = summary_html(record).decode()
    for job, rows in frame.groupby("job"):
        page = pages[int(re.search(rf"{job}\W+(\d+)", pages[start])[1]) - 1]
        part = squeezed(page.split(f"job: {job}")[1].split("job: ")[0])
        stages = []
        for stage in STAGES:
            decided = rows.dropna(subset=stage)
            stages.append(expected(decided, ["sex", "race"], decided[stage] == "yes"))
        for name in stages[0]:
            # A half is rounded up, where Python would round it to even.
            found = (stage[name] for stage in stages)
            cells = (f"{n} {k} {k / n + 1e-9:.1%} {r + 1e-9:.3f}" for n, k, r in found)
            assert squeezed(" ".join([name, *cells])) in part.replace("†", "")
        anchor = re.search(rf'href="#([^"]*)">{job}<', html)[1]
        assert f'<section id="{anchor}">\n<h3>job: {job} ' in html


def test_a_few_people_who_set_every_ratio_are_marked_and_can_be_excluded():
    frame = with_islanders(3)
    frame.loc[:2, ["screen", "job"]] = ["yes", "Clerk"]
    settings = {**DECIDED, "decision": "screen", "by": "job"}
    record = fr.certify(fr.audit(frame, **settings), **STATED).record
    (warning,) = cautions(record)
    assert "In 4 of the summary's 9 tables" in warning and "Islander" in warning
    everyone, clerks, drivers = text_of(summary_html(record)).split("job: ")
    said = "set by the rate of only 3 applications (Islander)"
    assert said in everyone and said in outputs.terminal(record) and "under 2%" in everyone
    assert "Islander 3 3 100.0% †1.000" in clerks and "under 2%" in clerks and "†" not in drivers
    record = fr.certify(fr.audit(frame, **settings, exclude="race=Islander:few"), **STATED).record
    text = text_of(summary_html(record))
    assert cautions(record) == [] and "†" not in text and text.count("Reason: “few”") >= 3


def with_islanders(count):
    frame = applicants()
    frame.loc[: count - 1, ["sex", "race"]] = ["Female", "Islander"]
    return frame


def test_a_warning_comes_before_one_or_two_people_are_written(tmp_path):
    def saved(count):
        audit = fr.audit(with_islanders(count), **DECIDED, decision="screen")
        return fr.certify(audit, **STATED).save_summary(tmp_path / "s.html")

    with pytest.raises(UserWarning, match=r"2 categories .* Female × Islander \(2 people\)"):
        saved(2)
    assert not list(tmp_path.iterdir())
    assert "Female × Islander 3 " in text_of(saved(3).read_bytes())


def test_what_is_missing_or_doubtful_is_told(tmp_path):
    frame = applicants().rename(columns={"offer": "rejected"})
    frame.loc[frame.race == "White", "rejected"] = "no"
    settings = {"stage": ["interview", "rejected"], "decision": "rejected"}
    settings |= {"merge": "race=Asian,White:Joined", "profile": "nyc-ll144"}
    certificate = fr.certify(fr.audit(frame, group="race", **settings))
    with warnings.catch_warnings(record=True, action="always") as caught:
        text = text_of(certificate.save_summary(tmp_path / "s.html").read_bytes())
    said = " ".join(str(warning.message) for warning in caught)
    for words in (
        "`data_source`",
        "`distribution_date`",
        "partial",
        "`sex_column`",
        "misread",
        "`merge`",
    ):
        assert words in said
    assert "Partial. The rule asks" in text and "not included: interview" in text


def test_the_command_writes_it_and_warns(command, tmp_path, capsys):
    with_islanders(1).to_csv(tmp_path / "a.csv", index=False)
    words = ["audit", tmp_path / "a.csv", "--group=sex", "--group=race", "--decision=screen"]
    both = ["-o", tmp_path / "c.json", "--summary", tmp_path / "s.html"]
    for more, message in (
        (both, "nyc-ll144"),
        (["--summary", tmp_path / "s.json"], ".pdf, .html"),
        (["--summary", tmp_path / "a.csv"], "is an input"),
        (["-o", tmp_path / "s.pdf", "--summary", tmp_path / "s.pdf"], "two names"),
    ):
        with pytest.raises(InputError, match=message):
            command(*words, *more)
    assert [file.name for file in tmp_path.iterdir()] == ["a.csv"]
    command(*words, *both, "--profile=nyc-ll144")
    assert re.search(r"one or two people.*Give --data-source", capsys.readouterr().err, re.S)
    assert fr.load(tmp_path / "c.json").record.serial in (tmp_path / "s.html").read_text("utf-8")


def test_a_released_certificate_has_a_summary():
    record = next(r for r in map(outputs.record, outputs.RELEASED) if r.audit.ll144)
    text = text_of(summary_html(record))
    assert all(
        f"{c.name} {c.people:,} {c.count:,} " in text for c in record.audit.ll144[0].categories
    )


@pytest.mark.slow
def test_it_is_an_accessible_archival_pdf(with_jobs, tmp_path):
    (tmp_path / "s.pdf").write_bytes(summary_pdf(with_jobs[1]))
    assert_conforms(tmp_path / "s.pdf")


@pytest.mark.slow
def test_it_fits_a_phone(with_jobs, browser):
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.set_content(summary_html(with_jobs[1]).decode())
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    names = page.locator("#job-1 th[scope=row]").first
    assert names.bounding_box()["width"] > 120


def test_a_job_without_scores_is_given_no_median_of_its_own():
    frame = applicants().assign(job=lambda f: [f"REQ-{n % 5}" for n in f.index])
    frame["score"] = frame.score.mask(frame.job == "REQ-4")
    audit = fr.audit(frame, **RULE, score="score", decision="screen", by="job", own_median=True)
    section = ll144_section(audit.record, fr.certify(audit).record)
    cells = [cell.text for row in section.blocks[-1].rows for cell in row]
    medians = dict(zip(cells[::2], cells[1::2], strict=True))
    assert medians["REQ-0"] == f"{frame.score[frame.job == 'REQ-0'].median():.10g}"
    assert medians["REQ-4"] == "–"
