import os
import subprocess
import sys

import pandas as pd
import pytest

from itemfair.writing import atomic, replacing, write_private, write_table


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "dif.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_a_finished_write_lands_in_a_new_folder(tmp_path):
    with atomic(tmp_path / "out" / "plot.png") as temporary:
        assert temporary.suffix == ".png"
        temporary.write_text("new")
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["new"]


@pytest.mark.parametrize("dtype", ["str", "object", "category"])
def test_names_stay_text_and_numbers_stay_numbers(tmp_path, dtype):
    frame = pd.DataFrame({"=item": pd.Series(["=1+1", "@a", " -b", "B-"], dtype=dtype), "dif": -1 / 3})
    write_table(frame, tmp_path / "dif.csv")
    back = pd.read_csv(tmp_path / "dif.csv")
    assert list(back["'=item"]) == ["'=1+1", "'@a", "' -b", "B-"]
    assert (back["dif"] == -1 / 3).all()
    assert frame.iloc[0, 0] == "=1+1"


def test_accents_come_with_the_mark_that_excel_needs(tmp_path):
    write_table(pd.DataFrame({"focal": ["Männer"]}), tmp_path / "dif.csv")
    assert (tmp_path / "dif.csv").read_bytes() == "focal\r\nMänner\r\n".encode("utf-8-sig")


@pytest.mark.parametrize("unnamed_files", [True, False])
def test_only_its_owner_can_read_a_private_file(tmp_path, monkeypatch, unnamed_files):
    if not unnamed_files:
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    (tmp_path / "fit.nc").write_text("old")
    write_private(b"answers", tmp_path / "fit.nc")
    assert [(path.read_text(), path.stat().st_mode & 0o777) for path in tmp_path.iterdir()] == [("answers", 0o600)]


@pytest.mark.skipif(sys.platform != "linux", reason="needs files with no name")
def test_a_save_that_is_killed_while_writing_leaves_nothing(tmp_path):
    # With its default action restored, the signal for a file that has grown too large kills in the middle of a write.
    script = (
        "import resource, signal, sys; from itemfair.writing import write_private\n"
        "signal.signal(signal.SIGXFSZ, signal.SIG_DFL); resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)); write_private(b'answers' * 10_000, sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "fit.nc"]).returncode < 0
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="needs files with no name")
def test_a_command_killed_after_saving_its_fit_leaves_no_copy(tmp_path):
    with replacing(tmp_path, ["fit.nc"]) as drafts:
        write_private(b"answers", drafts / "fit.nc")
        assert not [path for path in tmp_path.rglob("*") if path.is_file()]  # all that a kill could leave
    assert [(path.read_text(), path.stat().st_mode & 0o777) for path in tmp_path.iterdir()] == [("answers", 0o600)]


def test_the_next_run_clears_away_the_drafts_of_a_killed_one(tmp_path):
    old, running = tmp_path / ".unfinished-abcdefgh", tmp_path / ".unfinished-ijklmnop"
    old.mkdir(), running.mkdir(), (tmp_path / ".fit.0123abcd.nc").touch()
    for path in (old, tmp_path / ".fit.0123abcd.nc"):
        os.utime(path, (0, 0))
    with replacing(tmp_path, []):
        write_private(b"answers", tmp_path / "fit.nc")
    assert {path.name for path in tmp_path.iterdir()} == {running.name, "fit.nc"}
