// Checks an attestation as `zkmbc verify` does, in the same order. index.d.ts has the interface.

import { isContents, toHex, utf8 } from "./encodings.js";
import { AttestationError } from "./error.js";
import { readAttestation } from "./file.js";
import { hasSigned } from "./key.js";
import { checked } from "./options.js";

/** @import { Facts } from "../index.js" */
/** @typedef {ReturnType<typeof checked>} Checked */

export { AttestationError };

/** How far an attestor's clock may run ahead. */
const CLOCK_SKEW_MS = 60_000;

/** @type {typeof import("../index.js").verify} */
export async function verify(attestation, options) {
  const expected = checked(options);
  if (!isContents(attestation)) throw new TypeError("give the attestation's text or bytes, not parsed JSON");
  if (!globalThis.crypto?.subtle) throw new Error("WebCrypto is missing; a page needs HTTPS or localhost for it");
  const { signer, message, signature, facts } = readAttestation(attestation);
  if (!(await hasSigned(signer, message, signature))) {
    throw new AttestationError("changed", "its signature does not hold: the attestation was changed after it was signed");
  }
  if (signer !== expected.key) {
    throw new AttestationError("signer", `it is signed by ed25519:${signer}, which is not the attestor's key`);
  }
  await requirePolicy(facts, expected);
  requirePurpose(facts, expected);
  requireAge(facts, expected);
  return facts;
}

/** @type {(facts: Facts, expected: Checked) => Promise<void>} */
async function requirePolicy(facts, { policy, policyDigest, textDigest, listVersion }) {
  /** @param {string} cause */
  const other = (cause) => new AttestationError("policy", `it was made under another policy, or another version of it: ${cause}`);
  if (policyDigest !== undefined && policyDigest.toLowerCase() !== facts.policy_digest) {
    throw other("the policy digest differs");
  }
  if (listVersion !== undefined && BigInt(listVersion) !== facts.list_version) throw other("the list version differs");
  if (textDigest !== undefined && textDigest.toLowerCase() !== facts.text_digest) throw other("the text differs");
  if (policy === undefined) return;
  const digest = toHex(new Uint8Array(await crypto.subtle.digest("SHA-256", utf8(policy))));
  if (digest !== facts.text_digest) throw other("the text differs");
}

/** @type {(facts: Facts, expected: Checked) => void} */
function requirePurpose(facts, { host, nonce, recipient }) {
  /** @param {string} name */
  const folded = (name) => name.replace(/[A-Z]/g, (it) => it.toLowerCase());
  if (host !== undefined && folded(host) !== folded(facts.request.host)) {
    throw new AttestationError("host", `it is about another server, ${JSON.stringify(facts.request.host)}`);
  }
  if (nonce !== undefined && nonce !== facts.nonce) {
    throw new AttestationError("nonce", "it does not have the expected nonce");
  }
  if (recipient !== undefined && recipient !== facts.recipient) {
    throw new AttestationError("recipient", "it was not made for the expected recipient");
  }
}

/** @type {(facts: Facts, expected: Checked) => void} */
function requireAge({ time }, { maxAge, now = new Date() }) {
  if (maxAge === undefined) return;
  const ageMs = now.getTime() - (/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z$/.test(time) ? Date.parse(time) : NaN);
  const age = Math.floor(ageMs / 1000);
  if (Number.isNaN(age)) throw new AttestationError("unreadable", "this is not an attestation: its time is not in RFC 3339");
  if (age > maxAge) throw new AttestationError("too_old", `it is ${age} s old, and may be ${maxAge} s`);
  if (-ageMs > CLOCK_SKEW_MS) {
    throw new AttestationError("future", "its time lies in the future; check this clock and the attestor's");
  }
}
