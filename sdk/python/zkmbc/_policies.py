"""Checking policies, and trying them on plaintext."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike

from . import _native
from ._errors import ArgumentError, Diagnostic, diagnostics


@dataclass(frozen=True)
class Reason:
    """What one line of a policy made of one record. Both count from 1."""

    record: int
    line: int
    allows: bool
    text: str


@dataclass(frozen=True)
class Verdict:
    """It is true if the policy allows the records. Its reasons quote the plaintext."""

    allowed: bool
    reasons: tuple[Reason, ...]

    def __bool__(self) -> bool:
        return self.allowed


class Policy:
    """A checked policy with its lists, from `check`."""

    def __init__(self, native: _native.Policy) -> None:
        self._native = native

    @property
    def name(self) -> str:
        return self._native.name

    def evaluate(self, *records: bytes) -> Verdict:
        """Judges the plaintext of one connection's records, in order, as `zkmbc eval` does."""
        if not records:
            raise ArgumentError("give at least one record")
        allowed, reasons = self._native.evaluate(records)
        return Verdict(allowed, tuple(Reason(**it) for it in json.loads(reasons)))

    def __repr__(self) -> str:
        return f"<zkmbc.Policy {self.name}>"


@dataclass(frozen=True)
class PolicyFile:
    """The policies of one file, by name, and the warnings about them."""

    policies: Mapping[str, Policy]
    warnings: tuple[Diagnostic, ...]


def check(path: str | PathLike[str], *, strict: bool = False) -> PolicyFile:
    """Reads a policy file and its lists, or raises `PolicyError`.

    With `strict`, a list may have no line that would be skipped.
    """
    policies, warnings = _native.check(path, strict)
    return PolicyFile({it.name: Policy(it) for it in policies}, diagnostics(warnings))


def record(kind: str, *arguments: str) -> bytes:
    """The plaintext of what a policy's `test` writes as `kind(arguments)`."""
    return _native.record(kind, arguments)
