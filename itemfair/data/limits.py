"""The largest input that itemfair accepts."""

from itemfair.errors import InputError

MAX_PEOPLE = 5_000_000
MAX_ITEMS = 2_000
MAX_CELLS = 500_000_000  # people x items, answered or not
MAX_LONG_ROWS = 50_000_000
MAX_BYTES = 4_000_000_000  # of text, or of any file once it is unzipped
MAX_COLUMNS = 10_000
MAX_CATEGORIES = 20
MAX_GROUPS = 100


def check_size(n_people: int, n_items: int) -> None:
    """Refuse a table of answers that is past a limit."""
    if n_items > MAX_ITEMS:
        raise InputError(
            f"There are {n_items:,} items, and the limit is {MAX_ITEMS:,}. Check that the item columns are the ones "
            "you meant, or analyse each test form separately."
        )
    if n_people > MAX_PEOPLE:
        raise InputError(f"There are more than {MAX_PEOPLE:,} people, which is the limit. Analyse a random sample.")
    if n_people * n_items > MAX_CELLS:
        raise InputError(
            f"{n_people:,} people by {n_items:,} items is past the limit of {MAX_CELLS:,} cells. "
            "Analyse a random sample of people, or each test form separately."
        )


def check_bytes(size: int) -> None:
    """Refuse a file that is too large to hold in memory."""
    if size > MAX_BYTES:
        raise InputError(
            f"The file holds more than {MAX_BYTES / 1e9:g} GB, which is the limit. Remove the columns that are not "
            "needed, or save it as Parquet."
        )


def check_table(n_rows: int, n_columns: int) -> None:
    """Refuse a file that is past a limit, whatever its layout."""
    if n_columns > MAX_COLUMNS:
        raise InputError(f"The file has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. Put people in rows.")
    if n_rows > MAX_LONG_ROWS or n_rows * n_columns > 2 * MAX_CELLS:
        raise InputError(
            f"The file is past the limit of {MAX_LONG_ROWS:,} rows or {2 * MAX_CELLS:,} cells. Remove the columns "
            "that are not needed, save it with a row per person, or analyse a random sample of people."
        )
