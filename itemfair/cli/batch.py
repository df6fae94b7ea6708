"""`itemfair batch`."""

from pathlib import Path

from itemfair.cli.outputs import BAD_INPUT, DONE, NOT_CONVERGED


def batch(
    plan: Path, /, *, out: Path = Path("results"), workers: int | None = None, scheduler: str | None = None
) -> int:
    """Run many DIF analyses from one TOML file, and rank the items for review across them.

    A rerun skips the analyses that are finished and unchanged. The exit code is 2 if any analysis failed, and
    otherwise 3 if any did not converge.

    Parameters
    ----------
    plan
        The TOML file of forms, subjects and groupings.
    out
        The folder for index.html, review.csv, analyses.csv and a folder for each analysis.
    workers
        The number of local processes. By default, one per core.
    scheduler
        The address of a Dask scheduler to use instead, such as tcp://127.0.0.1:8786.
    """
    from itemfair.programme.batch import runner as programme
    from itemfair.programme.executors import executor

    with executor(workers, scheduler) as pool:
        result = programme.batch(plan, out=out, executor=pool)
    print(f"\n{result.summary()}\n\nWrote {out / 'index.html'}, with review.csv and analyses.csv beside it.")
    return BAD_INPUT if result.failed else NOT_CONVERGED if result.unconverged else DONE
