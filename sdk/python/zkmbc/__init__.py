"""Check and evaluate zkmbc policies, and make and verify attestations.

Every call lets other threads run while it works, and every object may be shared among threads.
"""

from ._attestations import Facts, Prover, Request, verify
from ._errors import (
    ArgumentError,
    AttestationError,
    DeniedError,
    Diagnostic,
    Error,
    FileError,
    NetworkError,
    PolicyError,
)
from ._policies import Policy, PolicyFile, Reason, Verdict, check, record

__all__ = [
    "ArgumentError",
    "AttestationError",
    "DeniedError",
    "Diagnostic",
    "Error",
    "Facts",
    "FileError",
    "NetworkError",
    "Policy",
    "PolicyError",
    "PolicyFile",
    "Prover",
    "Reason",
    "Request",
    "Verdict",
    "check",
    "record",
    "verify",
]
