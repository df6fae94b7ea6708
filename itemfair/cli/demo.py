"""`itemfair demo`."""

from pathlib import Path

from itemfair.cli.outputs import DONE, NOT_CONVERGED
from itemfair.writing import check_folder

_TRAIT = "aggression"
_LONG_RUN = 6000  # several of the classical intervals end within 0.02 of zero


def demo(*, out: Path = Path("itemfair-demo"), seed: int = 1) -> int:
    """Analyse the bundled verbal aggression data by gender, the classical way and the default way.

    Parameters
    ----------
    out
        The folder for the default analysis's report, tables, forest plot and fit.
    seed
        Makes the run repeatable.
    """
    from itemfair.api.dif_model import DIFModel
    from itemfair.api.result_folder import Reading, write_dif_results
    from itemfair.datasets import verbal_aggression

    check_folder(out)
    data = verbal_aggression()
    model = DIFModel(data, group="gender", reference="F")
    print("Verbal aggression (De Boeck and Wilson, 2004): would you want to, and would you, curse, scold or shout?")
    print(model.spec.grouped.summary(), flush=True)

    print("\n1. The classical analysis: equal variances, and DIF measured from the average item.\n", flush=True)
    equal = DIFModel(data, group="gender", reference="F", equal_variance=True)
    classical = equal.fit(anchor="mean", seed=seed, draws=_LONG_RUN)
    print(classical.summary(data=False, trait=_TRAIT))

    print("\n2. The default: a variance for each group, and DIF measured from the fair majority.\n", flush=True)
    fit = model.fit(seed=seed)
    print(fit.summary(data=False, trait=_TRAIT), flush=True)
    write_dif_results(fit, out, Reading(trait=_TRAIT), command=f"itemfair demo --seed {seed}")
    print(f"\nWrote {out / 'report.html'}, with the tables, the forest plot and the fit beside it.")
    return DONE if fit.convergence().ok and classical.convergence().ok else NOT_CONVERGED
