import dataclasses
import json
import pickle
import re
import subprocess
import sys

import pytest

import zkmbc


@pytest.mark.parametrize("name", ["www.example.org", "www.blocked.example"])
def test_a_verdict_and_its_reasons_are_the_commands(root, command, name):
    path = root / "examples/dot-blocklist.zkmb"
    verdict = zkmbc.check(path).policies["dot_blocklist"].evaluate(zkmbc.record("dot", name))
    assert bool(verdict) == verdict.allowed == ("blocked" not in name)
    reasons = json.loads(command("eval", path, "--dot", name, "--json", check=False).stdout)[
        "reasons"
    ]
    assert reasons and reasons == [dataclasses.asdict(it) for it in verdict.reasons]


def test_a_mistake_has_its_place_and_survives_pickling(tmp_path):
    path = tmp_path / "wrong.zkmb"
    path.write_text('policy p {\n    scope any\n    check dot.qnmae == "a"\n}\n', "utf-16")
    with pytest.raises(zkmbc.PolicyError, match=r"wrong.zkmb:3:\d+: .*qname") as raised:
        zkmbc.check(path)
    assert [it.line for it in pickle.loads(pickle.dumps(raised.value)).errors] == [3]
    with pytest.raises(zkmbc.PolicyError, match="absent.zkmb: cannot read"):
        zkmbc.check(tmp_path / "absent.zkmb")


def test_a_policy_that_allows_nothing_and_a_skipped_line_are_warned_of(tmp_path):
    path = tmp_path / "odd.zkmb"
    (tmp_path / "list.txt").write_text("a.example\nb.example\nc.example\nnot a name!\n")
    checks = 'check dot.qtype == A and dot.qtype == MX check dot.qname in domains("list.txt")'
    path.write_text(f"policy p {{ scope any {checks} }}")
    warnings = "\n".join(map(str, zkmbc.check(path).warnings))
    assert "never holds" in warnings and "list.txt" in warnings
    with pytest.raises(zkmbc.PolicyError, match="list.txt"):
        zkmbc.check(path, strict=True)


def test_no_record_or_a_malformed_one_is_not_allowed(root):
    policy = zkmbc.check(root / "examples/dot-blocklist.zkmb").policies["dot_blocklist"]
    assert not policy.evaluate(b"\xff" * 40)
    for call in [policy.evaluate, lambda: zkmbc.record("dot"), lambda: zkmbc.record("ftp", "a")]:
        with pytest.raises(zkmbc.ArgumentError):
            call()


def test_the_manuals_examples_print_what_they_show(root):
    blocks = re.findall(r"```python\n(.*?)```", (root / "docs/python.md").read_text(), re.DOTALL)
    offline = [block for block in blocks if "Prover" not in block]
    assert len(offline) == 2
    for block in offline:
        printed = subprocess.check_output([sys.executable, "-c", block], cwd=root, text=True)
        assert printed.splitlines() == re.findall(r"print\(.*\)  # (.*)", block)
