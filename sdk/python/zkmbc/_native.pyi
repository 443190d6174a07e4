from collections.abc import Sequence
from datetime import datetime
from os import PathLike
from typing import final

__all__ = ["Policy", "Prover", "check", "record", "verify"]

@final
class Policy:
    @property
    def name(self) -> str: ...
    def evaluate(self, records: Sequence[bytes]) -> tuple[bool, str]: ...

def check(path: str | PathLike[str], strict: bool) -> tuple[list[Policy], str]: ...
def record(kind: str, arguments: Sequence[str]) -> bytes: ...

@final
class Prover:
    def __new__(
        cls,
        bundle: str | PathLike[str],
        via: str,
        ca: str | PathLike[str] | None,
        trust: Sequence[str],
    ) -> Prover: ...
    @property
    def reveals_query(self) -> bool: ...
    def attest(
        self,
        url: str,
        headers: Sequence[str],
        method: str | None,
        body: bytes | None,
        purpose: tuple[str | None, str | None],
    ) -> str: ...

def verify(
    file: bytes,
    key: str,
    policy: str | PathLike[str],
    texts: tuple[str | None, str | None, str | None],
    max_age: int | None,
    now: datetime | None,
) -> tuple[str, list[str]]: ...
