// Bytes as text, and text as bytes. Each reader throws a SyntaxError for what it does not take.

/** @import { Contents } from "../index.js" */

/** @param {string} text */
export const utf8 = (text) => new TextEncoder().encode(text);

/** @param {Uint8Array} bytes */
export const toHex = (bytes) => Array.from(bytes, (it) => it.toString(16).padStart(2, "0")).join("");

/** @param {string} text */
export function fromHex(text) {
  if (text.length % 2 || /[^0-9a-f]/i.test(text)) throw new SyntaxError("expected hexadecimal digits");
  return Uint8Array.from(text.match(/../g) ?? [], (it) => parseInt(it, 16));
}

/**
 * Takes only the one spelling of any bytes, so that a changed token is never the same token.
 * @param {string} text
 */
export function fromBase64url(text) {
  if (text.length % 4 !== 1 && !/[^\w-]/.test(text)) {
    const usual = text.replaceAll("-", "+").replaceAll("_", "/");
    const binary = atob(usual);
    if (btoa(binary).replaceAll("=", "") === usual) return Uint8Array.from(binary, (it) => it.charCodeAt(0));
  }
  throw new SyntaxError("its token is not in base64url");
}

/**
 * @param {unknown} value
 * @returns {value is Contents}
 */
export const isContents = (value) =>
  typeof value === "string" || value instanceof Uint8Array || value instanceof ArrayBuffer;

/**
 * A file's text, less its byte order mark.
 * @param {Contents} contents
 */
export function textOf(contents) {
  if (typeof contents === "string") return contents.replace(/^\ufeff/, "");
  const bytes = new Uint8Array(contents);
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[toHex(bytes.subarray(0, 2))];
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new SyntaxError("it holds bytes that are not text; save the file as UTF-8");
  }
}
