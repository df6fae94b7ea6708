"""Checks of the options that users pass."""

import math
from collections.abc import Collection
from numbers import Integral
from typing import Any

from itemfair.errors import InputError


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if not any(value is choice or (isinstance(value, str) and value == choice) for choice in choices):
        raise InputError(f"{name}={value!r} is not known. Choose from {', '.join(map(repr, choices))}.")


def check_probability(name: str, value: float, usual: float) -> None:
    if not 0 < value < 1:
        raise InputError(f"{name}={value!r} is not a probability. For {usual:.0%}, give {usual}.")


def check_whole(name: str, value: Any, least: int, most: float = math.inf) -> int:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        span = f"{least} or more" if math.isinf(most) else f"from {least} to {most:,}"
        raise InputError(f"{name}={value!r} must be a whole number, {span}.")
    return int(value)
