// An attestor's public key, in each form that `zkmbc verify` takes.

import { fromHex, textOf, toHex } from "./encodings.js";

/** @import { Contents } from "../index.js" */

/** How SubjectPublicKeyInfo starts for Ed25519 (RFC 8410). */
const PEM_START = "302a300506032b6570032100";

/**
 * The key's 64 digits, from its text form.
 * @param {string} text
 */
export const keyDigits = (text) => /^(?:ed25519:)?([0-9a-f]{64})$/.exec(text.trim().toLowerCase())?.[1];

/**
 * The key's 64 digits. No error quotes the file, which may be a secret key.
 * @param {Contents} contents
 */
export function readKey(contents) {
  // A key that was pasted may have brought invisible characters along.
  const text = textOf(contents).replace(/[^\t\n\r -~]/g, "");
  const lines = text.split(/[\r\n]/).filter((it) => !it.trimStart().startsWith("#"));
  const words = lines.join(" ").trim().split(/\s+/).join(" ");
  if (/^zkmbc signing key|PRIVATE KEY-----/.test(words)) {
    throw new SyntaxError("this is a secret signing key; give its .pub file, and keep this one to yourself");
  }
  const pem = /-----BEGIN PUBLIC KEY-----([^-]*)-----END PUBLIC KEY-----/.exec(words)?.[1].replaceAll(" ", "");
  if (pem !== undefined) {
    const binary = /^[A-Za-z0-9+/]{59}=$/.test(pem) ? atob(pem) : "";
    const digits = toHex(Uint8Array.from(binary, (it) => it.charCodeAt(0)));
    if (digits.startsWith(PEM_START)) return digits.slice(PEM_START.length);
    throw new SyntaxError("this PEM file holds no Ed25519 key");
  }
  const digits = keyDigits(words.replace(/^zkmbc public key 1 /, ""));
  if (digits) return digits;
  throw new SyntaxError("expected `ed25519:` and 64 hexadecimal digits, or the contents of a .pub or PEM file");
}

/**
 * @param {string} digits
 * @param {BufferSource} message
 * @param {BufferSource} signature
 */
export async function hasSigned(digits, message, signature) {
  const key = await crypto.subtle.importKey("raw", fromHex(digits), "Ed25519", false, ["verify"]);
  return crypto.subtle.verify("Ed25519", key, signature, message);
}
