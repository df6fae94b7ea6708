"""Many DIF analyses from one plan."""

import os
import sys
from collections.abc import Generator
from concurrent.futures import Executor, Future, as_completed
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from itemfair.errors import InputError
from itemfair.programme.batch import folders
from itemfair.programme.batch.plan import read_plan
from itemfair.programme.batch.review import Batch, Outcome, gather
from itemfair.programme.batch.task import Analysis
from itemfair.programme.executors import cores_per_fit, given_or_local
from itemfair.report.batch_page import write_index
from itemfair.writing import write_table


def batch(
    plan: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] = "results",
    executor: Executor | None = None,
    progress: bool = True,
) -> Batch:
    """Run the analyses of a TOML plan, and rank the items for review across them.

    An analysis is skipped if `out` holds its result for the same files, settings and version of itemfair. One that
    fails does not stop the rest and raises nothing: see `Batch.ok`, `Batch.failed` and `Batch.unconverged`.

    Parameters
    ----------
    plan : str or Path
        Tables [defaults], [[form]], [[subject]], [[grouping]] and [[analysis]], which hold the keyword arguments of
        `read_responses`, `DIFModel` and `DIFModel.fit`, and file, name, ci_prob, fdr and cut.
    out : str or Path
        The folder for index.html, review.csv, analyses.csv and a folder for each analysis.
    executor : concurrent.futures.Executor, optional
        By default, a local process per core. Workers must see the input files and `out` at the same paths.
    progress : bool
        Print a line to standard error as each analysis ends.

    Examples
    --------
    >>> fair.batch("plan.toml", out="results").review  # doctest: +SKIP
    """
    plan, out = Path(plan), Path(out).absolute()
    analyses = read_plan(plan)
    names = [analysis.name for analysis in analyses]
    folders.check_room(out, names, [plan, *(path for each in analyses for path in each.inputs.values())])
    with folders.drafting(out) as drafts, given_or_local(executor) as pool:
        for name in (folders.INDEX, folders.REVIEW, folders.ANALYSES):
            (out / name).unlink(missing_ok=True)
        outcomes: dict[str, Outcome] = {}
        waiting: list[tuple[Analysis, str]] = []
        for analysis in analyses:
            outcome, basis = _take_stock(analysis, out)
            outcomes[analysis.name] = outcome
            if basis and not outcome.kept:
                waiting.append((analysis, basis))
        if progress:
            kept = sum(outcome.kept for outcome in outcomes.values())
            print(f"Analyses: {len(analyses)} in the plan, {kept} kept, {len(waiting)} to run.", file=sys.stderr)
            for outcome in outcomes.values():
                if outcome.problem:
                    _announce(outcome)
        result = _write_overview(list(outcomes.values()), out, plan)
        if not waiting:
            return result
        try:
            with closing(_run(waiting, pool, drafts, f"itemfair batch {plan.name}")) as finished:
                for done, (name, findings, problem) in enumerate(finished, 1):
                    outcomes[name] = replace(outcomes[name], findings=findings, problem=problem)
                    if progress:
                        _announce(outcomes[name], f"[{done}/{len(waiting)}] ")
        finally:
            result = _write_overview(list(outcomes.values()), out, plan)
    return result


def _take_stock(analysis: Analysis, out: Path) -> tuple[Outcome, str | None]:
    """Keep an analysis's earlier result or set it aside. Its basis is None if it cannot be run."""
    basis, problem = None, ""
    try:
        basis = analysis.basis()
    except (InputError, OSError) as error:
        problem = _describe(error)
    findings = folders.current(out / analysis.name, basis)
    if findings is None:
        folders.set_aside(out / analysis.name)
    return Outcome(analysis.name, analysis.settings["file"].name, findings, problem, kept=findings is not None), basis


def _run(
    waiting: list[tuple[Analysis, str]], pool: Executor, drafts: Path, command: str
) -> Generator[tuple[str, dict[str, Any] | None, str]]:
    """Publish each analysis as it ends, and yield its name with its findings or its problem."""
    cores = cores_per_fit(pool, len(waiting))
    running: dict[Future[str], tuple[Analysis, str]] = {}
    try:
        # The largest go first, so that none is left running alone at the end.
        for analysis, basis in sorted(waiting, key=lambda each: -_size(each[0])):
            running[pool.submit(analysis.run, basis, drafts, cores=cores, command=command)] = analysis, basis
        for future in as_completed(running):
            analysis, basis = running[future]
            try:
                draft = drafts / future.result() / "results"
                findings = folders.current(draft, basis)
                if findings is None:
                    raise OSError("The worker's files did not arrive whole in the output folder. Run it again.")
                draft.rename(drafts.parent / analysis.name)
            except Exception as error:
                yield analysis.name, None, _describe(error)
            else:
                yield analysis.name, findings, ""
    finally:
        for future in running:
            future.cancel()


def _size(analysis: Analysis) -> int:
    with suppress(OSError):
        return analysis.settings["file"].stat().st_size
    return 0


def _describe(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def _announce(outcome: Outcome, prefix: str = "") -> None:
    print(f"{prefix}{outcome.name}: {outcome.status}. {outcome.problem}".rstrip(), file=sys.stderr, flush=True)


def _write_overview(outcomes: list[Outcome], out: Path, plan: Path) -> Batch:
    result = gather(outcomes, out, folders.strays(out, [outcome.name for outcome in outcomes]))
    write_table(result.review, out / folders.REVIEW)
    write_table(result.analyses.drop(columns="kept"), out / folders.ANALYSES)
    write_index(
        out / folders.INDEX,
        title=plan.name,
        summary=result.findings(),
        cautions=result.cautions(),
        analyses=result.analyses,
        items=result.pressing,
    )
    return result
