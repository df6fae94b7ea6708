"""Runs the instructions of a `Tape`."""

import math
from typing import Any

import numpy as np
from numba import njit

# PyTensor's names, by the number of operands.
_ONE = "Identity Accumulate Neg Sqr Sqrt Reciprocal Exp Expm1 Log Log1p Sinh Cosh Tanh Sigmoid Softplus Abs Sign Invert"
_TWO = "Add Mul Sub TrueDiv Pow EQ NEQ LT LE GT GE AND OR"
OPERATIONS = (*_ONE.split(), *_TWO.split(), "Switch")
(
    IDENTITY, ACCUMULATE, NEG, SQR, SQRT, RECIPROCAL, EXP, EXPM1, LOG, LOG1P, SINH, COSH, TANH, SIGMOID, SOFTPLUS, ABS,
    SIGN, INVERT, ADD, MUL, SUB, DIVIDE, POW, EQ, NEQ, LT, LE, GT, GE, AND, OR, SWITCH,
) = range(len(OPERATIONS))  # fmt: skip

_INNER: dict[str, Any] = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
inner: Any = njit(**_INNER)
inner_fast: Any = njit(**_INNER, fastmath={"reassoc", "contract"})


@inner
def _rare(operation: int, x: float, y: float) -> float:
    # ruff: disable[E701]
    # fmt: off
    if operation == NEG: return -x
    if operation == SQR: return x * x
    if operation == DIVIDE: return x / y
    if operation == SQRT: return math.sqrt(x)
    if operation == RECIPROCAL: return 1 / x
    if operation == EXP: return math.exp(x)
    if operation == EXPM1: return math.expm1(x)
    if operation == LOG: return math.log(x)
    if operation == LOG1P: return math.log1p(x)
    if operation == SINH: return math.sinh(x)
    if operation == COSH: return math.cosh(x)
    if operation == TANH: return math.tanh(x)
    if operation == SIGMOID: return 1 / (1 + math.exp(-x))
    if operation == SOFTPLUS: return (x + abs(x)) / 2 + math.log1p(math.exp(-abs(x)))
    if operation == ABS: return abs(x)
    if operation == SIGN: return (x > 0) - 1.0 * (x < 0)
    if operation == POW: return math.pow(x, y)
    if operation == INVERT: return x == 0
    if operation == EQ: return x == y
    if operation == NEQ: return x != y
    if operation == LT: return x < y
    if operation == LE: return x <= y
    if operation == GT: return x > y
    if operation == GE: return x >= y
    if operation == AND: return (x != 0) & (y != 0)
    return (x != 0) | (y != 0)
    # fmt: on
    # ruff: enable[E701]


@inner
def run(code: Any, length: int, memory: Any) -> None:
    """`code` and `memory` are pointers."""
    at = np.intp(0)
    while at < length:
        operation, n = code[at], np.intp(code[at + 1])
        out, one, other = at + 2, at + 2 + n, at + 2 + (n if operation < ADD else 2 * n)
        at = other + (2 * n if operation == SWITCH else n)
        if operation == MUL:
            for i in range(n):
                memory[code[out + i]] = memory[code[one + i]] * memory[code[other + i]]
        elif operation == ADD:
            for i in range(n):
                memory[code[out + i]] = memory[code[one + i]] + memory[code[other + i]]
        elif operation == SUB:
            for i in range(n):
                memory[code[out + i]] = memory[code[one + i]] - memory[code[other + i]]
        elif operation == IDENTITY:
            for i in range(n):
                memory[code[out + i]] = memory[code[one + i]]
        elif operation == ACCUMULATE:
            for i in range(n):
                memory[code[out + i]] += memory[code[one + i]]
        elif operation == SWITCH:
            for i in range(n):
                memory[code[out + i]] = memory[code[other + i + (0 if memory[code[one + i]] else n)]]
        else:
            for i in range(n):
                memory[code[out + i]] = _rare(operation, memory[code[one + i]], memory[code[other + i]])
