// An attestation's file, of version 1 or 2. Nothing that it says is checked here.

import { fromBase64url, fromHex, textOf, utf8 } from "./encodings.js";
import { AttestationError } from "./error.js";
import { compact, parse } from "./json.js";
import { keyDigits } from "./key.js";

/** @import { Contents, Facts } from "../index.js" */
/** @typedef {{ signer: string, message: BufferSource, signature: BufferSource, facts: Facts }} Signed */
/**
 * @template T
 * @typedef {(value: unknown, place: string) => T} Reader
 */

const MAX_BYTES = 2 << 20;
/** No other is read, so a file cannot choose its algorithm. It is {"alg":"EdDSA","typ":"JWT"}. */
const HEADER = "eyJhbGciOiJFZERTQSIsInR5cCI6IkpXVCJ9";

/** @type {(place: string, what: string) => never} */
const expected = (place, what) => {
  throw new SyntaxError(`${place} must be ${what}`);
};

/** @type {Reader<string>} */
const text = (it, place) => (typeof it === "string" ? it : expected(place, "a text"));
/** @type {Reader<boolean>} */
const flag = (it, place) => (typeof it === "boolean" ? it : expected(place, "true or false"));
/** @type {Reader<bigint>} */
const integer = (it, place) => (typeof it === "bigint" && it < 1n << 64n ? it : expected(place, "an integer of 64 bits"));
/** @type {Reader<number>} */
const length = (it, place) => (integer(it, place) < 1n << 32n ? Number(it) : expected(place, "an integer of 32 bits"));
/** @type {Reader<string>} */
const digest = (it, place) => /^[0-9a-f]{64}$/.exec(text(it, place).toLowerCase())?.[0] ?? expected(place, "a digest");
/** @type {Reader<string>} */
const key = (it, place) => keyDigits(text(it, place)) ?? expected(place, "a public key");

/** @type {<T>(read: Reader<T>) => Reader<T | undefined>} */
const optional = (read) => (it, place) => (it === undefined || it === null ? undefined : read(it, place));

/** @type {<T>(read: Reader<T>) => Reader<T[]>} */
const list = (read) => (it, place) =>
  Array.isArray(it) ? it.map((item, index) => read(item, `${place}[${index}]`)) : expected(place, "a list");

/**
 * Takes no other field. The result has them in the order of `readers`, less those that are absent.
 * @template T
 * @param {{ [Name in keyof T]: Reader<T[Name]> }} readers
 * @returns {Reader<T>}
 */
const record = (readers) => (it, place) => {
  if (!(it instanceof Map)) return expected(place, "an object");
  if ([...it.keys()].some((name) => !Object.hasOwn(readers, name))) {
    expected(place, `free of fields other than ${Object.keys(readers).join(", ")}`);
  }
  const fields = Object.entries(readers).map(([name, read]) => [name, read(it.get(name), `${place}.${name}`)]);
  return Object.fromEntries(fields.filter(([, value]) => value !== undefined));
};

/** Version 1 signs them in this order. */
const facts = record({
  policy: text,
  policy_digest: digest,
  text_digest: digest,
  list_version: integer,
  time: text,
  server: text,
  request: record({ method: text, host: text, target: text, has_query: optional(flag), body_length: optional(length) }),
  revealed: list(record({ name: text, value: text })),
  certificates: optional(list(digest)),
  nonce: optional(text),
  recipient: optional(text),
});

/** @type {(json: unknown) => Signed} */
function versionOne(json) {
  const file = record({ version: integer, facts, attestor: key, signature: text })(json, "file");
  const message = utf8(`zkmbc attestation 1${compact(file.facts)}`);
  return { signer: file.attestor, message, signature: fromHex(file.signature), facts: file.facts };
}

/** @type {(json: unknown) => Signed} */
function versionTwo(json) {
  const parts = record({ version: integer, token: text })(json, "file").token.split(".");
  if (parts.length !== 3) expected("its token", "three parts in base64url");
  if (parts[0] !== HEADER) expected("its token's header", atob(HEADER));
  const read = record({ iss: key, iat: integer, aud: optional(text), nonce: optional(text), facts });
  const claims = read(parse(textOf(fromBase64url(parts[1]))), "claims");
  // Only the claims of the usual names count.
  delete claims.facts.nonce;
  delete claims.facts.recipient;
  if (claims.nonce !== undefined) claims.facts.nonce = claims.nonce;
  if (claims.aud !== undefined) claims.facts.recipient = claims.aud;
  const message = utf8(`${parts[0]}.${parts[1]}`);
  return { signer: claims.iss, message, signature: fromBase64url(parts[2]), facts: claims.facts };
}

/** @type {(contents: Contents) => Signed} */
export function readAttestation(contents) {
  try {
    const size = typeof contents === "string" ? utf8(contents.slice(0, MAX_BYTES + 1)).length : contents.byteLength;
    if (size > MAX_BYTES) throw new SyntaxError("it is larger than 2 MiB");
    const json = parse(textOf(contents));
    const version = integer(json instanceof Map ? json.get("version") : undefined, "file.version");
    if (version === 1n) return versionOne(json);
    if (version === 2n) return versionTwo(json);
    const words = `the attestation has version ${version}, and this release reads versions 1 and 2; upgrade zkmbc`;
    throw new AttestationError("version", words);
  } catch (cause) {
    if (!(cause instanceof SyntaxError)) throw cause;
    throw new AttestationError("unreadable", `this is not an attestation: ${cause.message}`);
  }
}
