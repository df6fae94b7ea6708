import json
import shutil
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from filelock import FileLock

import itemfair as fair
from benchmarks.batch_trial import finished, interrupted_run, tables, write_programme
from itemfair.cli import main
from itemfair.programme.batch import folders
from itemfair.programme.batch.plan import read_plan
from itemfair.programme.batch.review import Outcome, gather
from itemfair.programme.executors import executor
from itemfair.report.batch_page import write_index

NAMES = ["form1-maths-gender", "form1-maths-region", "form2-maths-gender", "form2-maths-region"]


class Refusing(Executor):
    """Fails every task, which shows what a batch would run at no cost."""

    def __init__(self, error=None):
        self.error = error or RuntimeError("not run")

    def submit(self, *_, **__):
        future = Future()
        future.set_exception(self.error)
        return future


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programme")
    plan = write_programme(folder, 2, ("maths",), items=6)
    (folder / "features.csv").write_text("item,words\n" + "".join(f"M{j},{j}\n" for j in range(1, 7)))
    plan.write_text(plan.read_text().replace('"north"', '"north"\nfeatures = "features.csv"'))
    with executor(1) as pool:
        return folder, fair.batch(plan, out=folder / "out", executor=pool, progress=False)


@pytest.fixture
def project(original, tmp_path, monkeypatch):
    """A finished batch, moved to another folder, which is the working one."""
    monkeypatch.chdir(shutil.copytree(original[0], tmp_path / "moved"))


def rerun(pool=None):
    return fair.batch("plan.toml", out="out", executor=pool or Refusing(), progress=False)


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new, 1))


def test_the_unfair_item_leads_the_review(original):
    folder, result = original
    assert result.ok and list(result.analyses["analysis"]) == NAMES and len(result.review) == 24
    top = result.review.head(2)
    assert (
        top[["item", "group", "favours", "flagged_in", "tested_in"]].to_numpy().tolist()
        == [["M1", "gender", "M", 2, 2]] * 2
    )
    page = (folder / "out/index.html").read_text(encoding="utf-8")
    assert all(f'href="{name}/report.html"' in page for name in NAMES) and str(folder) not in page


def test_an_analysis_equals_the_same_fit_on_its_own(original):
    data = fair.read_responses(original[0] / "form2.csv", items="M*")
    alone = fair.DIFModel(data, group="gender", reference="M").fit(seed=1).dif()
    saved = pd.read_csv(original[0] / "out" / NAMES[2] / "dif.csv")
    assert list(saved["dif"]) == list(alone["dif"])


def test_a_moved_or_reordered_project_keeps_every_result(project, original):
    edit("plan.toml", '"form*.csv"', '["form2.csv", "form1.csv"]\ncores = 1')
    result = rerun()
    assert result.ok and result.analyses["kept"].all()
    pd.testing.assert_frame_equal(result.review, original[1].review)


@pytest.mark.parametrize(
    ("change", "stale"),
    [
        (lambda: edit("form1.csv", "north", "south"), NAMES[:2]),
        (lambda: Path("form2.csv").write_text(""), NAMES[2:]),
        (lambda: edit("features.csv", "M1,1", "M1,2"), NAMES[1::2]),
        (lambda: Path("features.csv").unlink(), NAMES[1::2]),
        (lambda: edit("plan.toml", 'reference = "M"', 'reference = "F"'), NAMES[::2]),
        (lambda: edit("plan.toml", "[defaults]", "[defaults]\nseed = 2"), NAMES),
        (lambda: Path("out", NAMES[0], "report.html").unlink(), NAMES[:1]),
        (lambda: edit(Path("out", NAMES[0], "dif.csv"), "M1", "M9"), NAMES[:1]),
        (lambda: edit(Path("out", NAMES[0], folders.RECORD), '"format": 1', '"format": 2'), NAMES[:1]),
        (lambda: Path("out", NAMES[0], folders.RECORD).write_text("{"), NAMES[:1]),
    ],
)
def test_a_stale_result_is_set_aside_even_if_its_rerun_fails(project, change, stale):
    Path("out", stale[0], "notes.txt").write_text("mine")
    change()
    result = rerun()
    assert result.failed == stale and not set(result.review["analysis"]) & set(stale)
    assert [name for name in NAMES if not Path("out", name).exists()] == stale
    assert Path("out/outdated", f"{stale[0]}.1", "notes.txt").read_text() == "mine"
    assert f"{stale[0]}/report.html" not in Path("out/index.html").read_text(encoding="utf-8")


def test_a_new_version_reruns_everything(project, monkeypatch):
    monkeypatch.setattr(fair, "__version__", "99")
    assert rerun().failed == NAMES


def test_a_key_file_counts_as_input(project):
    edit("plan.toml", "[defaults]", '[defaults]\nkey = "key.csv"')
    bases = set()
    for answer in "AB":
        Path("key.csv").write_text(f"item,key\nM1,{answer}\n")
        bases.add(read_plan(Path("plan.toml"))[0].basis())
    assert len(bases) == 2


def test_a_worker_refuses_what_the_batch_did_not_see(project, monkeypatch):
    analysis = read_plan(Path("plan.toml"))[0]
    basis = analysis.basis()
    with pytest.raises(fair.InputError, match="cannot see the output folder"):
        analysis.run(basis, Path("elsewhere"), cores=1, command="")
    edit("form1.csv", "north", "south")
    with pytest.raises(fair.InputError, match="changed while the batch ran"):
        analysis.run(basis, Path("out"), cores=1, command="")
    monkeypatch.setattr(fair, "__version__", "99")
    with pytest.raises(fair.InputError, match="worker has itemfair 99"):
        analysis.run(basis, Path("out"), cores=1, command="")


def test_bad_and_unconverged_analyses_are_named_and_set_the_exit_code(project, capsys):
    assert main(["batch", "plan.toml", "--out", "out"]) == 0
    extra = '\n[[analysis]]\nname = "{}"\nfile = "form1.csv"\ngroup = "{}"\nreference = "M"\nitems = "M*"\n{}\n'
    plan = Path("plan.toml").read_text() + extra.format("short", "gender", "draws = 20\nfdr = 0.01\ncut = 3")
    Path("plan.toml").write_text(plan + extra.format("bad", "gendre", ""))
    with ThreadPoolExecutor(2) as threads:
        result = rerun(threads)
    assert (result.failed, result.unconverged, result.ok) == (["bad"], ["short"], False)
    assert "Did you mean 'gender'" in result.analyses["problem"].iloc[-1]
    assert list(result.review["analysis"].tail(6)) == ["short"] * 6 and "short" not in set(result.pressing["analysis"])
    page = Path("out/index.html").read_text(encoding="utf-8")
    assert "not tested: &#39;bad&#39;" in page and "relied on: &#39;short&#39;" in page
    assert "false discovery rate of 1%" in Path("out/short/report.html").read_text(encoding="utf-8")

    Path("plan.toml").write_text(plan)
    assert main(["batch", "plan.toml", "--out", "out"]) == 3
    edit("plan.toml", 'name = "short"\nfile = "form1.csv"', 'name = "lost"\nfile = "lost.csv"')
    assert main(["batch", "plan.toml", "--out", "out"]) == 2
    printed = capsys.readouterr()
    assert "no file 'lost.csv'" in printed.err and "not in the plan, and left out here: 'short'" in printed.out


def test_an_interrupted_batch_leaves_a_true_index(project):
    edit("form1.csv", "north", "south")
    with pytest.raises(KeyboardInterrupt):
        rerun(Refusing(KeyboardInterrupt()))
    assert list(pd.read_csv("out/analyses.csv")["status"]) == ["not finished"] * 2 + ["converged"] * 2
    assert not list(Path("out").glob(".unfinished*"))


def test_nothing_of_the_users_is_replaced(project):
    Path("other", NAMES[0]).mkdir(parents=True)
    Path("other", NAMES[0], "thesis.txt").touch()
    with pytest.raises(fair.InputError, match="is not a batch's result"):
        fair.batch("plan.toml", out="other")
    edit("plan.toml", "features.csv", "Review.csv")
    with pytest.raises(fair.InputError, match="would replace the input file"):
        fair.batch("plan.toml", out=".")


def test_two_batches_cannot_share_a_folder(project):
    with FileLock("out/.batch.lock"), pytest.raises(fair.InputError, match="Another batch"):
        rerun()


def test_the_index_keeps_text_as_text_and_people_out(original, tmp_path):
    found = json.loads((original[0] / "out" / NAMES[0] / folders.RECORD).read_text())["findings"]
    items = found["items"]
    items |= {"item": ["<img src=x>", "small", *items["item"][2:]], "few_answers": [False, True, *[False] * 4]}
    items |= {"flagged": [True, True, None, *[False] * 3], "verdict": ["review"] * 2 + ["not tested"] * 4}
    result = gather([Outcome("a b", "a.csv", found), Outcome("c", "c.csv", problem="id 'P0017' repeats")], tmp_path, [])
    assert list(result.analyses["tested"].fillna(-1)) == [5, -1]
    path, words = tmp_path / "index.html", {"summary": result.findings(), "cautions": result.cautions()}
    write_index(path, title="t", **words, analyses=result.analyses, items=result.pressing)
    page = path.read_text(encoding="utf-8")
    assert "&lt;img src=x&gt;" in page and 'href="a%20b/report.html"' in page
    assert result.review.set_index("item").loc["small", ["points", "flagged"]].isna().all()
    assert "<td>small</td>" not in page and "P0017" not in page


def test_dask_survives_two_kills_and_agrees_with_local_processes(original, tmp_path):
    folder, out = original[0], tmp_path / "dask"
    assert 0 < interrupted_run(folder / "plan.toml", out, total=4, workers=1) < 4
    assert sorted(finished(out)) == NAMES and tables(out) == tables(folder / "out")


def test_a_plan_takes_scales_a_pool_and_covariates(tmp_path):
    frame = fair.simulate_dif(900, 8, dif={0: 0.9}, seed=3).to_frame()
    frame.assign(id=[f"pupil{n}" for n in range(900)]).to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "plan.toml").write_text(
        """
        [defaults]
        file = "a.csv"
        items = "item*"
        person = "id"
        reference = "reference"
        dif = "auto"
        testlets = false
        random_responders = false
        [[analysis]]
        name = "scales"
        group = "group"
        scales = { A = "item1:item4", B = ["item5:item8"] }
        [[analysis]]
        name = "pool"
        group = "group"
        pooled = true
        keep_ids = true
        [[analysis]]
        dif_by = "group"
        name = "terms"
        """
    )
    with ThreadPoolExecutor(1) as pool:
        result = fair.batch(tmp_path / "plan.toml", out=tmp_path / "out", executor=pool, progress=False)
    assert result.ok, result.analyses["problem"].tolist()
    assert result.review.groupby("analysis").size().to_dict() == {"pool": 16, "scales": 8, "terms": 8}
    assert set(result.pressing.groupby("analysis")["item"].first().items()) == {
        (name, "item1") for name in ("pool", "scales", "terms")
    }
    assert ">by group[" in (tmp_path / "out/index.html").read_text(encoding="utf-8")
    saved = [b"pupil" in (tmp_path / "out" / name / "fit.nc").read_bytes() for name in ("scales", "pool")]
    assert saved == [False, True]
