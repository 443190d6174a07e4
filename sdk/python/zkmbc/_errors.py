"""The exceptions. The native module finds them here by name."""

import json
from dataclasses import dataclass, fields


@dataclass(frozen=True)
class Diagnostic:
    """An error or a warning about a policy. Its line and column are 0 if the whole file is meant."""

    file: str
    line: int
    column: int
    message: str
    help: str

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}:{self.column}" if self.line else self.file
        return f"{place}: {self.message} ({self.help})"


def diagnostics(text: str) -> tuple[Diagnostic, ...]:
    return tuple(
        Diagnostic(*(it[field.name] for field in fields(Diagnostic))) for it in json.loads(text)
    )


class Error(Exception):
    """The base of this package's exceptions."""

    def __str__(self) -> str:
        # The other arguments are there so that an exception can be pickled.
        return str(self.args[0]) if self.args else ""


class ArgumentError(Error, ValueError):
    """A URL, a header, a nonce or the description of a record is malformed."""


class FileError(Error):
    """A bundle, a key or a file of certificates cannot be read, or is not trusted."""


class NetworkError(Error):
    """The attestor or the server cannot be reached, or refuses the connection."""


class DeniedError(Error):
    """The request or the response does not pass the policy, so nothing was attested."""


class PolicyError(Error):
    """A policy or one of its lists cannot be read, or has mistakes."""

    def __init__(self, message: str, errors: tuple[Diagnostic, ...]) -> None:
        super().__init__(message, errors)
        self.errors = errors


class AttestationError(Error):
    """The attestation shows nothing. `reason` is one word, such as "changed" or "too_old"."""

    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message, reason)
        self.reason = reason


def policy_error(text: str) -> PolicyError:
    errors = diagnostics(text)
    return PolicyError("\n".join(map(str, errors)), errors)
