"""Making attestations, and verifying them."""

import json
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timezone
from os import PathLike, fspath

from . import _native
from ._errors import ArgumentError


@dataclass(frozen=True)
class Request:
    """`target` is the path. In version 1 it includes the query, and the last two are None."""

    method: str
    host: str
    target: str
    has_query: bool | None = None
    body_length: int | None = None


@dataclass(frozen=True)
class Facts:
    """What the attestor signed. Each revealed value is text, so a number keeps all its digits."""

    policy: str
    policy_digest: str
    text_digest: str
    list_version: int
    time: str
    server: str
    request: Request
    revealed: Mapping[str, str]
    certificates: tuple[str, ...]
    nonce: str | None = None
    recipient: str | None = None


class Prover:
    """Has responses attested under one prover bundle, by the attestor at `via` (HOST:PORT).

    It first checks that the bundle's circuits are those of its policy's text, which takes seconds
    for a new bundle. `ca` is a PEM file that replaces the system's root certificates. With `trust`,
    the bundle must be signed by one of those keys.
    """

    def __init__(
        self,
        bundle: str | PathLike[str],
        *,
        via: str,
        ca: str | PathLike[str] | None = None,
        trust: Iterable[str | PathLike[str]] = (),
    ) -> None:
        keys = [trust] if isinstance(trust, str) else [fspath(key) for key in trust]
        self._native = _native.Prover(bundle, via, ca, keys)

    def attest(
        self,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        method: str | None = None,
        body: bytes | str | None = None,
        nonce: str | None = None,
        recipient: str | None = None,
    ) -> str:
        """Sends one request, as `zkmbc attest` does, and gives the attestation's text."""
        if self._native.reveals_query and "?" in url.partition("#")[0]:
            warnings.warn("this policy reveals the whole query, with any key in it", stacklevel=2)
        lines = [f"{name}: {value}" for name, value in (headers or {}).items()]
        content = body.encode() if isinstance(body, str) else body
        return self._native.attest(url, lines, method, content, (nonce, recipient))


def verify(
    attestation: str | bytes,
    *,
    key: str | PathLike[str],
    policy: str | PathLike[str],
    host: str | None = None,
    nonce: str | None = None,
    recipient: str | None = None,
    max_age: int | None = None,
    now: datetime | None = None,
) -> Facts:
    """Checks an attestation's contents as `zkmbc verify` does, or raises `AttestationError`.

    `key` is the attestor's public key as text, or its file. `policy` is the policy's file, or one
    of its bundles. `max_age` is in seconds before `now`. What is None is not checked.
    """
    if max_age is not None and max_age < 0:
        raise ArgumentError("max_age cannot be negative")
    if isinstance(attestation, str):
        attestation = attestation.encode(errors="surrogatepass")
    now = now and now.astimezone(timezone.utc)
    expected = (host, nonce, recipient)
    text, weaknesses = _native.verify(attestation, fspath(key), policy, expected, max_age, now)
    for weakness in weaknesses:
        warnings.warn(weakness, stacklevel=2)
    facts = json.loads(text)
    facts["request"] = Request(**facts["request"])
    facts["revealed"] = {it["name"]: it["value"] for it in facts["revealed"]}
    facts["certificates"] = tuple(facts.get("certificates", ()))
    return Facts(**facts)
