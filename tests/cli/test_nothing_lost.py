"""Inputs, audited folders, and files that are foreign, edited, signed or read-only stay as is."""

import io
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import fairreport as fr
from fairreport import api
from fairreport.delivery import countersign, draft, keygen, sign, sign_policy
from fairreport.errors import InputError, OutputError
from fairreport.output import writing
from fairreport.output.writing import write_files
from fairreport.repair import WassersteinRepair
from tests import cases
from tests.delivery.signers import time_authority
from tests.delivery.time_server import time_server
from tests.tools import fairreport

TABLE = "g,s\n" + "".join(f"{'AB'[i % 2]},{i / 50}\n" for i in range(50))
COLUMNS = "--group g --score s"
PARTIES = {"to": "a@example.org", "sender": "b@example.org"}


@pytest.fixture(autouse=True)
def folder(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FAIRREPORT_KEY_PASSWORD", "")
    monkeypatch.setenv("FAIRREPORT_STATE_DIR", str(tmp_path_factory.mktemp("home") / "state"))
    (tmp_path / "in.csv").write_text(TABLE)
    keygen("Model Risk", "key.p12")


def shell(line):
    script = f'fairreport() {{ "$0" -m fairreport "$@"; }}; {line}'
    return subprocess.run(["bash", "-c", script, sys.executable], capture_output=True, text=True)


@pytest.mark.parametrize(
    "line",
    [
        "fairreport audit - {} < in.csv",
        "fairreport audit /dev/stdin {} < in.csv",
        "(read -r header; fairreport audit - --names g,s {}) < in.csv",
        "cat in.csv | fairreport audit - {}",
        "cat in.csv | fairreport audit /dev/stdin {}",
        "fairreport repair - {} < in.csv",
        "fairreport repair <(cat in.csv) {}",
        "cat in.csv | fairreport repair other.csv --fit - {}",
        "fairreport repair other.csv --fit 'i*.csv' {}",
        "HOME=$PWD fairreport repair '~/in.csv' {}",
    ],
)
@pytest.mark.slow
def test_an_input_is_not_replaced_however_it_arrives(tmp_path, line):
    (tmp_path / "other.csv").write_text(TABLE + "A,0.5\n")
    done = shell(line.format(f"{COLUMNS} -o in.csv --overwrite"))
    assert done.returncode == 2 and "is an input" in done.stderr
    assert (tmp_path / "in.csv").read_text() == TABLE


def test_another_file_of_the_same_size_is_no_input(tmp_path):
    (tmp_path / "out.csv").write_text(TABLE.lower())
    done = shell(f"cat in.csv | fairreport repair - {COLUMNS} -o out.csv --overwrite")
    assert done.returncode == 0
    assert (tmp_path / "out.csv").read_text().startswith("g,s,s_repaired")


def test_a_piped_certificate_is_not_replaced_by_its_signed_copy(tmp_path):
    before = cases.certificate("within").save("c.pdf").read_bytes()
    done = shell("cat c.pdf | fairreport sign /dev/stdin --key key.p12 -o c.pdf")
    assert done.returncode == 2 and (tmp_path / "c.pdf").read_bytes() == before


@pytest.mark.parametrize("given", [lambda: "-", lambda: sys.stdin, lambda: sys.stdin.buffer])
def test_the_library_remembers_standard_input(monkeypatch, given):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(TABLE.encode())))
    certificate = fr.certify(fr.audit(given(), group="g", score="s"))
    with pytest.raises(InputError, match="is an input"):
        certificate.save("in.csv", overwrite=True)


def _repair():
    return WassersteinRepair(group="g").fit(pd.read_csv("in.csv"))


def _hiring():
    data = {"sex": ["Female", "Male"] * 2, "race": ["White"] * 2 + ["Asian"] * 2}
    data |= {"n": [100] * 4, "hired": [50] * 4}
    roles = {"group": ["sex", "race"], "total": "n", "selected": "hired"}
    return fr.certify(fr.audit(data, **roles, profile="nyc-ll144"))


CALLS = {
    "save.pdf": lambda path, **asked: cases.certificate("within").save(path, **asked),
    "sign.pdf": lambda path, **asked: sign(
        cases.certificate("within"), "key.p12", output=path, **asked
    ),
    "draft.eml": lambda path, **asked: draft(
        cases.certificate("within").to_pdf(), path, **PARTIES, **asked
    ),
    "countersign.pdf": lambda path, **asked: countersign(
        sign(cases.certificate("within"), "key.p12"),
        keygen("Board", f"board{len(list(Path().iterdir()))}.p12")[0],
        role="Approver",
        output=path,
        **asked,
    ),
    "summary.html": lambda path, **asked: _hiring().save_summary(path, **asked),
    "repair.json": lambda path, **asked: _repair().save(path, **asked),
}
COMMANDS = {
    "audit.pdf": f"audit in.csv {COLUMNS} -o",
    "demo.json": "demo -o",
    "repair.csv": f"repair in.csv {COLUMNS} -o",
    "sign.pdf": "sign c.pdf --key key.p12 -o",
    "send.eml": "send c.pdf --to a@example.org --from b@example.org --eml",
}


def read_only(path):
    path.write_text("old")
    path.chmod(0o444)
    return path


@pytest.mark.parametrize("name", CALLS)
def test_a_call_replaces_a_read_only_file_only_if_asked(tmp_path, name):
    path = read_only(tmp_path / name)
    with pytest.raises(OutputError, match=r"is read-only.*overwrite=True"):
        CALLS[name](path)
    assert path.read_text() == "old"
    CALLS[name](path, overwrite=True)
    assert path.read_bytes() != b"old" and path.stat().st_mode & 0o777 == 0o444


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_replaces_a_read_only_file_only_if_asked(command, tmp_path, name):
    cases.certificate("within").save("c.pdf")
    path = read_only(tmp_path / name)
    with pytest.raises(OutputError) as refusal:
        command(*COMMANDS[name].split(), name)
    assert "--overwrite" in refusal.value.shell_message and path.read_text() == "old"
    command(*COMMANDS[name].split(), name, "--overwrite")
    assert path.read_bytes() != b"old"


def test_a_signed_pdf_is_refused_before_any_work(command, tmp_path, monkeypatch):
    signed = sign(cases.certificate("outside"), "key.p12", output="signed.pdf")
    (tmp_path / "link.pdf").symlink_to("signed.pdf")
    with monkeypatch.context() as patch:
        patch.setattr(api, "audit", pytest.fail)
        for name in ("signed.pdf", "link.pdf"):
            for attempt in (
                CALLS["save.pdf"],
                CALLS["sign.pdf"],
                lambda path: command("demo", "-o", path),
                lambda path: command("audit", "in.csv", *COLUMNS.split(), "-o", path),
            ):
                with pytest.raises(OutputError, match="is a signed PDF"):
                    attempt(name)
    assert (tmp_path / "signed.pdf").read_bytes() == signed
    with pytest.raises(InputError, match="is an input"):
        sign("signed.pdf", "key.p12", output="signed.pdf", overwrite=True)
    CALLS["save.pdf"]("signed.pdf", overwrite=True)
    assert fr.load("signed.pdf").verdict is fr.Verdict.WITHIN


def test_unsigned_files_are_replaced_without_asking(tmp_path):
    fr.certify(cases.certificate("outside").audit, system="/ByteRange").save("c.pdf", "c.json")
    cases.certificate("within").save("c.pdf", "c.json")
    assert json.loads((tmp_path / "c.json").read_text())["verdict"] == "within"
    assert sorted(os.listdir()) == ["c.json", "c.pdf", "in.csv", "key.p12", "key.pem"]  # noqa: PTH208


UNKNOWN = "is not a file that fairreport remembers writing, or has been changed since"
AUDIT = ["audit", "in.csv", *COLUMNS.split()]
SUFFIXES = [".pdf", ".html", ".json", ".xlsx", ".csv", ".docx"]


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def no_attributes(monkeypatch):
    """As on Windows, macOS and many network drives."""

    def unsupported(*_):
        raise OSError

    monkeypatch.setattr(os, "setxattr", unsupported, raising=False)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", CALLS)
def test_a_call_replaces_a_foreign_file_only_if_asked(name):
    Path(name).write_text("mine")
    with pytest.raises(OutputError, match=f'"{name}" {UNKNOWN}.*overwrite=True'):
        CALLS[name](name)
    assert Path(name).read_text() == "mine"
    CALLS[name](name, overwrite=True)
    assert Path(name).read_bytes() != b"mine"
    if "sign" not in name:
        CALLS[name](name)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_replaces_a_foreign_file_only_if_asked(command, monkeypatch, name):
    cases.certificate("within").save("c.pdf")
    Path(name).write_text("mine")
    before, words = snapshot(), [*COMMANDS[name].split(), name]
    with monkeypatch.context() as patch, pytest.raises(OutputError, match=UNKNOWN) as refusal:
        patch.setattr(api, "audit", pytest.fail)
        command(*words)
    assert "--overwrite" in refusal.value.shell_message and snapshot() == before
    command(*words, "--overwrite")
    assert Path(name).read_bytes() != b"mine"
    if "sign" not in name:
        command(*words)


def test_a_signed_policy_replaces_a_foreign_file_only_if_asked():
    Path("policy.toml").write_text('max_distance = 0.05\n[columns]\ngroup = "g"\nscore = "s"\n')
    Path("policy.p7m").write_text("mine")
    with time_server(time_authority()) as server:
        asked = {"timestamp": server.address, "output": "policy.p7m"}
        with pytest.raises(OutputError, match=UNKNOWN):
            sign_policy("policy.toml", "key.p12", **asked)
        sign_policy("policy.toml", "key.p12", **asked, overwrite=True)


@pytest.mark.slow
def test_a_rerun_in_a_new_process_replaces_every_format():
    outputs = [f"-oc{suffix}" for suffix in SUFFIXES]
    assert fairreport(*AUDIT, *outputs, "--date", "2026-01-31").returncode == 0
    before = snapshot()
    done = fairreport(*AUDIT, *outputs, "--date", "2026-02-28", "--threshold", "0.5")
    assert done.returncode == 0, done.stderr
    assert {path.suffix for path in before if path.read_bytes() != before[path]} == set(SUFFIXES)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("attributes", [True, False])
def test_one_changed_bit_protects_a_file(request, suffix, attributes):
    if not attributes:
        request.getfixturevalue("no_attributes")
    certificate = cases.certificate("within")
    certificate.save(f"c{suffix}")
    path = certificate.save(f"c{suffix}")
    status, content = path.stat(), bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    before = snapshot()
    with pytest.raises(OutputError, match=UNKNOWN):
        certificate.save("new.json", path)
    assert snapshot() == before


def test_an_edit_during_the_run_is_kept(command, monkeypatch):
    command(*AUDIT, "-o", "c.csv")
    certify = api.certify

    def edit_and_certify(*audits, **stated):
        Path("c.csv").write_text("mine")
        return certify(*audits, **stated)

    monkeypatch.setattr(api, "certify", edit_and_certify)
    with pytest.raises(OutputError, match=UNKNOWN):
        command(*AUDIT, "-o", "c.csv")
    assert Path("c.csv").read_text() == "mine"


@pytest.mark.parametrize("data", [[], ["in.csv"]], ids=["no data", "data"])
@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize("verb", ["audit", "repair"])
def test_an_output_pattern_that_the_shell_expands(command, verb, count, data):
    matches = [f"{year}.csv" for year in range(count)]
    for name in matches:
        Path(name).write_text(f"{TABLE}A,0.{name[0]}\n")
    before = snapshot()
    with pytest.raises(Exception) as refusal:
        command(verb, *data, *COLUMNS.split(), "-o", *matches)
    is_usage_error = count + len(data) != 2
    assert refusal.value.exit_code == (2 if is_usage_error else 6) and snapshot() == before


def test_a_new_home_knows_a_file_by_its_attribute(tmp_path, monkeypatch):
    try:
        os.setxattr("in.csv", "user.test", b"1")
    except (AttributeError, OSError):
        pytest.skip("this file system has no extended attributes")
    monkeypatch.setenv("FAIRREPORT_STATE_DIR", str(tmp_path / "in.csv" / "unwritable"))
    for content in (b"first", b"second"):
        write_files({Path("c.json"): content})
    assert Path("c.json").read_bytes() == b"second"


def test_with_nowhere_to_remember_only_new_files_are_written(tmp_path, monkeypatch, no_attributes):
    monkeypatch.setenv("FAIRREPORT_STATE_DIR", str(tmp_path / "in.csv" / "unwritable"))
    write_files({Path("c.json"): b"first"})
    with pytest.raises(OutputError, match="FAIRREPORT_STATE_DIR"):
        write_files({Path("c.json"): b"second"})
    write_files({Path("c.json"): b"second"}, overwrite=True)


@pytest.mark.skipif(sys.platform == "win32", reason="its folder does not follow HOME")
def test_the_default_state_folder_is_private_and_holds_only_digests(tmp_path, monkeypatch):
    monkeypatch.delenv("FAIRREPORT_STATE_DIR")
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    write_files({Path("secret.json"): b"secret"})
    (kept,) = (path for path in (tmp_path / "home").rglob("*") if path.is_file())
    assert kept.parent.stat().st_mode & 0o777 == 0o700
    assert kept.stat().st_size == 0 and "secret" not in kept.name


def test_only_old_digests_are_dropped(tmp_path, monkeypatch, no_attributes):
    monkeypatch.setattr(writing, "_MOST_DIGESTS", 4)
    monkeypatch.setenv("FAIRREPORT_STATE_DIR", str(tmp_path))
    mine = snapshot()
    for run in range(12):
        for kept in tmp_path.glob("*.fairreport-digest"):
            os.utime(kept, (0, kept.stat().st_mtime - 60))
        write_files({Path("c.json"): b"%d" % run})
        assert len(list(tmp_path.glob("*.fairreport-digest"))) <= 4
    assert mine.items() <= snapshot().items()


def test_concurrent_runs_know_each_others_files(no_attributes):
    script = (
        "import os, pathlib; from fairreport.output.writing import write_files\n"
        "os.setxattr = lambda *_: None\n"
        "for _ in range(40): write_files({pathlib.Path('c.json'): os.urandom(9)})"
    )
    with ThreadPoolExecutor() as pool:
        codes = pool.map(subprocess.call, [[sys.executable, "-c", script]] * 3)
    assert list(codes) == [0, 0, 0]


@pytest.fixture
def parts():
    """A folder of data, one of whose subfolders is a link, and links that lead into it."""
    for name in ("data/deep/er", "data/.hidden", "elsewhere", "data-old", "odd[1]"):
        Path(name).mkdir(parents=True)
    for at, name in enumerate(["data/a", "data/deep/b", "elsewhere/c", "odd[1]/d", "data-1"]):
        Path(f"{name}.csv").write_text(f"{TABLE}A,0.{at}\n")
    Path("data/linked").symlink_to("../elsewhere")
    Path("alias").symlink_to("data")
    Path("dangling.json").symlink_to("data/new.json")


@pytest.mark.parametrize(
    "data, output",
    [
        ("data", "data/c.json"),
        ("data/", "data/deep/er/c.json"),
        ("data", "data/.hidden/c.json"),
        ("data", "data-old/../data/c.json"),
        ("data", "alias/c.json"),
        ("alias", "data/c.json"),
        ("data", "dangling.json"),
        ("data", "data/linked/c.json"),
        ("data", "elsewhere/c.json"),
        ("~/data", "data/c.json"),
        ("odd[1]", "odd[1]/c.json"),
        ("odd[1]/*.csv", "odd[1]/c.csv"),
        ("*.csv", "c.csv"),
        ("data-*.csv", "data-2.csv"),
        ("data/*.csv", "alias/c.csv"),
        ("data/**/*.csv", "data/c.csv"),
        ("data/**/*.csv", "data/deep/er/c.csv"),
        ("data/**", "data/c.json"),
        ("data/d*", "data/deep/er/c.json"),
        ("*/c.csv", "data-old/c.csv"),
    ],
)
def test_an_output_inside_the_audited_data_is_refused(command, parts, monkeypatch, data, output):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(Path.cwd()))
    before, certificate = snapshot(), fr.certify(fr.audit(data, group="g", score="s"))
    with pytest.raises(InputError, match="inside the audited data"):
        certificate.save(output, overwrite=True)
    monkeypatch.setattr(api, "audit", pytest.fail)
    with pytest.raises(InputError, match="inside the audited data"):
        command("audit", data, *COLUMNS.split(), "-o", output, "--overwrite")
    assert snapshot() == before


@pytest.mark.parametrize(
    "data, output",
    [
        ("data/a.csv", "data/c.csv"),
        ("data", "c.csv"),
        ("data", "data/../c.csv"),
        ("data", "data-old/c.csv"),
        ("data/deep", "data/c.csv"),
        ("*.csv", "certificate.pdf"),
        ("*.csv", "data/c.csv"),
        ("data-*.csv", "c.csv"),
        ("data/**/*.csv", "data/deep/c.json"),
    ],
)
def test_an_output_beside_the_audited_data_is_written_and_rewritten(command, parts, data, output):
    command("audit", data, *COLUMNS.split(), "-o", output)
    fr.certify(fr.audit(data, group="g", score="s")).save(output)


@pytest.mark.parametrize(
    "line",
    [
        "init data -o data/policy.toml",
        f"audit data {COLUMNS} --summary data/s.html",
        f"repair in.csv {COLUMNS} --fit data -o data/r.csv",
        f"compare data {COLUMNS} --score t -o data/c.json",
        f"explain data {COLUMNS} --contributions t -o data/c.json",
        f"trend data {COLUMNS} --over t -o data/c.json",
        "trend q1.json q[2-9].json -o q3.json",
    ],
)
def test_no_command_writes_inside_its_data(command, parts, line):
    cases.certificate("within").save("q1.json", "q2.json")
    with pytest.raises(InputError, match="inside the audited data"):
        command(*line.split())


def test_a_certificate_keeps_its_folder_in_mind(parts, monkeypatch):
    roles = {"group": "g", "score": "s"}
    certificate, shown = (
        fr.certify(fr.audit("data", **roles)),
        fr.panel("data", **roles).certificate,
    )
    model = LinearRegression().fit(pd.DataFrame({"s": [0, 1]}), [0, 1])
    scored = fr.panel("data/deep", group="g", estimator=model).certificate
    key = Path("key.p12").absolute()
    monkeypatch.chdir("data")
    for attempt in (
        certificate.save,
        shown.save,
        scored.save,
        lambda path: sign(certificate, key, output=path),
    ):
        with pytest.raises(InputError, match="inside the audited data"):
            attempt("deep/c.pdf")


def test_a_part_is_called_an_input_and_overwrite_is_not_suggested(command, parts):
    with pytest.raises(InputError, match="is an input"):
        command("audit", "data", *COLUMNS.split(), "-o", "data/a.csv")
