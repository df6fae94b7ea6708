import pandas as pd
import pytest

from itemfair.writing import atomic, write_table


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
