"""The errors and warnings that itemfair raises on purpose."""


class InputError(ValueError):
    """The data or the settings cannot be analysed as given. The message names the cause and the remedy."""


class ConvergenceWarning(UserWarning):
    """A fit failed its convergence checks, so its tables are not to be trusted."""


class SamplingWarning(ConvergenceWarning):
    """A fit that is still running is in trouble. The message gives the likely cause and the remedy."""


class FontWarning(UserWarning):
    """A plot has names in a script that no installed font can draw."""
