import base64
import json
from datetime import datetime, timezone
from pathlib import Path

import pytest

import zkmbc

FOLDER = Path(__file__).parents[3] / "conformance/attestations"
TABLE = json.loads((FOLDER / "cases.json").read_bytes())
CODECS = {"utf-8-bom": "utf-8", "utf-16le": "utf-16-le", "utf-16be": "utf-16-be"}


def contents(case):
    text = (FOLDER / case["file"]).read_bytes().decode()
    if "file_edit" in case:
        text = text.replace(*case["file_edit"])
    if "claims_edit" in case:
        part = text.split(".")[1]
        claims = base64.urlsafe_b64decode(part + "==").decode().replace(*case["claims_edit"])
        text = text.replace(part, base64.urlsafe_b64encode(claims.encode()).decode().rstrip("="))
    return ("\ufeff" + text).encode(CODECS[case["encoding"]]) if "encoding" in case else text


@pytest.mark.parametrize("own", TABLE["cases"], ids=lambda it: f"{it['sample']}: {it['name']}")
def test_a_case_of_the_shared_table_has_its_verdict(own):
    case = TABLE["samples"][own["sample"]] | own
    try:
        facts = zkmbc.verify(
            contents(case),
            key=FOLDER / case["key"] if "." in case["key"] else case["key"],
            policy=FOLDER / case["policy"],
            now=datetime.fromtimestamp(case["now"], timezone.utc),
            **{name: case.get(name) for name in ["host", "nonce", "recipient", "max_age"]},
        )
    except zkmbc.AttestationError as error:
        assert error.reason == case["verdict"]
    except zkmbc.FileError:
        assert case["verdict"] == "key"
    else:
        assert case["verdict"] == "valid"
        assert (facts.list_version, facts.revealed) == (int(case["list_version"]), case["revealed"])


def test_a_bundle_with_a_known_weakness_verifies_with_a_warning():
    kept = FOLDER / "../compatibility/813ad31"
    with pytest.warns(UserWarning, match="interim status"):
        facts = zkmbc.verify(
            (kept / "attestation.json").read_bytes(),
            key=kept / "throwaway.pub",
            policy=kept / "attest_balance.verifier",
        )
    assert facts.request == zkmbc.Request("GET", "localhost", "/me")
