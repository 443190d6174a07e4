import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execPath } from "node:process";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { AttestationError, verify } from "zkmbc";

import { ROOT, assertVerdicts, read } from "./common.js";
import { runTable } from "./table.js";

const [file, key, policy] = ["json", "pub", "zkmb"].map((it) => read(`exchange.${it}`));
const policyDigest = "0ca348c30ba3cbd43ebe8620e4a6c39a47796bbc6f6921926827b26684292a04";
const textDigest = createHash("sha256").update(policy).digest("hex");

test("every case of the shared table has its verdict", async () => assertVerdicts(await runTable(read)));

test("a bundle's digests and list version stand in for the policy's text, and each must match", async () => {
  const facts = await verify(file, { key, policyDigest: policyDigest.toUpperCase(), textDigest, listVersion: 1 });
  assert.deepEqual(facts.request, { method: "POST", host: "localhost", target: "/graphql", has_query: true, body_length: 41 });
  for (const wrong of [{ policyDigest: "0".repeat(64) }, { textDigest: "0".repeat(64) }, { listVersion: 2n }, { policy: "" }]) {
    await assert.rejects(verify(file, { key, policy, policyDigest, ...wrong }), { reason: "policy" });
  }
});

test("a key and a policy as Windows saves them are the same", async () => {
  const saved = (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`;
  for (const form of [saved, (it) => new TextEncoder().encode(saved(it))]) {
    assert.equal((await verify(file, { key: form(key), policy: form(policy) })).nonce, "4711");
  }
});

test("no mistake in the options turns a check off", async () => {
  for (const [options, message] of [
    [undefined, /need the attestor's key/],
    [{ key }, /a policy or a policyDigest/],
    [{ key, policyDigest, listVersion: 1 }, /needs a textDigest/],
    [{ key, policyDigest, textDigest }, /and a listVersion/],
    [{ policy }, /need the attestor's key/],
    [{ key: "attestor.pub", policy }, /the contents of a .pub/],
    [{ key, policy, max_age: 1 }, /no option max_age/],
    [{ key, policy, nonce: undefined }, /nonce must be a string/],
    [{ key, policy, nonce: 4711 }, /nonce must be a string/],
    [{ key, policy, maxAge: NaN }, /maxAge must be/],
    [{ key, policy, maxAge: 1, now: new Date("") }, /now must be/],
  ]) {
    await assert.rejects(verify(file, options), { name: "TypeError", message });
  }
  await assert.rejects(verify(file, { __proto__: { nonce: "other" }, key, policy }), { reason: "nonce" });
  await assert.rejects(verify(JSON.parse(file), { key, policy }), /not parsed JSON/);
});

test("a file that is too large, too deep or not text is unreadable", async () => {
  const nearlyFull = 2 ** 21 - 100;
  for (const [contents, message] of [
    [file + " ".repeat(2 ** 21), /larger than 2 MiB/],
    ["[".repeat(nearlyFull), /too many levels/],
    [`"${"\\n".repeat(nearlyFull / 2)}`, /malformed text/],
    [`{"version": ${"9".repeat(nearlyFull)}}`, /64 bits/],
    [new Uint8Array([123, 255]), /not text/],
    ["", /expected a value/],
  ]) {
    await assert.rejects(verify(contents, { key, policy }), { reason: "unreadable", message });
  }
});

test("a file with any one character changed is refused, or has the same facts", async () => {
  for (const name of ["exact-1.json", "exact-2.json"]) {
    const [text, options] = [read(name), { key: read("../compatibility/813ad31/throwaway.pub"), policy }];
    const facts = await verify(text, options);
    for (let at = 0; at < text.length; at++) {
      const changed = text.slice(0, at) + String.fromCharCode(text.charCodeAt(at) ^ (1 << at % 6)) + text.slice(at + 1);
      const outcome = await verify(changed, options).catch((error) => error);
      if (!(outcome instanceof AttestationError)) assert.deepEqual(outcome, facts);
    }
  }
});

test("the manual's example runs on the installed package", (context) => {
  const folder = mkdtempSync(join(tmpdir(), "zkmbc-"));
  context.after(() => rmSync(folder, { recursive: true }));
  const here = (path) => fileURLToPath(new URL(path, ROOT));
  writeFileSync(join(folder, "package.json"), "{}");
  execFileSync("npm", ["install", "--offline", "--install-links", "--no-audit", here("sdk/js")], { cwd: folder });
  cpSync(here("conformance/attestations"), join(folder, "conformance/attestations"), { recursive: true });
  const page = readFileSync(here("docs/javascript.md"), "utf8");
  writeFileSync(join(folder, "example.mjs"), /```js\n(.*?)```/s.exec(page)[1]);
  assert.equal(execFileSync(execPath, ["example.mjs"], { cwd: folder, encoding: "utf8" }), "/graphql Zoë\n");
});
