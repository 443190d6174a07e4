"""Against `zkmbc middlebox` and an HTTPS server in this process.

That server answers only if a call of `attest` leaves Python's lock to other threads.
"""

import _thread
import json
import queue
import re
import runpy
import signal
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

import zkmbc

BALANCE = "1000.500001"
TOKEN = {"Authorization": "Bearer hunter2"}


class Bank(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    interrupted, gave_up = threading.Event(), queue.Queue()

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if body == b"interrupt":
            _thread.interrupt_main()
            self.gave_up.put(not self.interrupted.wait(20))
            return
        answer = f'{{"data": {{"account": {{"owner": "Zoë", "balance": {BALANCE}}}}}}}'.encode()
        self.send_response(200 if self.headers["Authorization"] == TOKEN["Authorization"] else 401)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)


@contextmanager
def bank(folder):
    making = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=bank"
    making += " -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE"
    subprocess.run(
        [*making.split(), "-keyout", "tls.key", "-out", "ca.pem"], cwd=folder, check=True
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "ca.pem", folder / "tls.key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Bank) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"https://localhost:{server.server_port}"
        server.shutdown()


@contextmanager
def attestor(folder):
    line = "zkmbc middlebox balance.verifier --listen 127.0.0.1:0 --allow 127.0.0.1"
    line += " --attestor-key attestor.key --attestor-ca ca.pem"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(line.split(), cwd=folder, **pipes) as process:
        try:
            yield next(it.split()[-1] for it in process.stdout if "listening on" in it)
        finally:
            process.kill()


@pytest.fixture(scope="module")
def site(root, command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    policy = (root / "conformance/attestations/exchange.zkmb").read_text()
    reveals = 'extract amount = response.json("data.account.balance")\n    reveal owner, amount'
    policy = policy.replace("port 443", "any").replace("reveal owner", reveals)
    (folder / "balance.zkmb").write_text(policy)
    command("compile", "balance.zkmb", "-o", ".", cwd=folder)
    command("keygen", "attestor.key", cwd=folder)
    with bank(folder) as origin, attestor(folder) as via:
        prover = zkmbc.Prover(folder / "balance.prover", via=via, ca=folder / "ca.pem")
        yield SimpleNamespace(folder=folder, url=f"{origin}/graphql", via=via, prover=prover)


def test_an_attestation_is_made_and_verifies_here_and_in_the_command_unless_changed(site, command):
    purpose = {"nonce": "n-1", "recipient": "shop.example"}
    text = site.prover.attest(site.url + "?pin=1", headers=TOKEN, body="{é}", **purpose)
    trusted = {"key": site.folder / "attestor.pub", "policy": site.folder / "balance.verifier"}
    facts = zkmbc.verify(text, **trusted, **purpose, host="localhost", max_age=3600)
    assert facts.request == zkmbc.Request("POST", "localhost", "/graphql", True, 4)
    assert (facts.revealed["owner"], Decimal(facts.revealed["amount"])) == ("Zoë", Decimal(BALANCE))

    (site.folder / "made.json").write_text(text)
    line = "verify made.json --key attestor.pub --policy balance.zkmb --json"
    assert json.loads(command(*line.split(), cwd=site.folder).stdout)["facts"]["time"] == facts.time

    signature = text.split(".")[2]
    changed = text.replace(signature, ("B" if signature[0] == "A" else "A") + signature[1:])
    with pytest.raises(zkmbc.AttestationError, match="changed after it was signed"):
        zkmbc.verify(changed, **trusted)


def test_each_failure_has_its_own_exception(site):
    with pytest.raises(zkmbc.DeniedError, match="401"):
        site.prover.attest(site.url, method="POST")
    with pytest.raises(zkmbc.DeniedError, match="http.path"):
        site.prover.attest(site.url + "/other")
    with pytest.raises(zkmbc.ArgumentError, match="control character"):
        site.prover.attest(site.url, headers={"A": "b\r\nHost: c"})
    bundle, ca = site.folder / "balance.prover", site.folder / "ca.pem"
    with pytest.raises(zkmbc.FileError, match="signed"):
        zkmbc.Prover(bundle, via=site.via, ca=ca, trust=[site.folder / "attestor.pub"])
    with pytest.raises(zkmbc.FileError, match="absent.prover"):
        zkmbc.Prover(site.folder / "absent.prover", via=site.via)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        prover = zkmbc.Prover(bundle, via=f"127.0.0.1:{deaf.getsockname()[1]}", ca=ca)
        with pytest.raises(zkmbc.NetworkError, match="cannot reach"):
            prover.attest(site.url)


def test_ctrl_c_ends_the_wait_for_a_silent_server(site):
    # A shell starts a background job with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        site.prover.attest(site.url, body="interrupt")
    Bank.interrupted.set()
    assert not Bank.gave_up.get()


def test_the_manuals_example_attests(root, site, monkeypatch):
    blocks = re.findall(r"```python\n(.*?)```", (root / "docs/python.md").read_text(), re.DOTALL)
    (example,) = (block for block in blocks if "Prover" in block)
    example = example.replace("https://bank.example/graphql", site.url)
    monkeypatch.chdir(site.folder)
    monkeypatch.setenv("SSL_CERT_FILE", "ca.pem")
    monkeypatch.setenv("TOKEN", "hunter2")
    (site.folder / "example.py").write_text(example.replace("192.0.2.1:8080", site.via))
    runpy.run_path("example.py")
    text = (site.folder / "attestation.json").read_text()
    assert zkmbc.verify(text, key="attestor.pub", policy="balance.zkmb").nonce == "4711"
