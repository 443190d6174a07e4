// A misspelt or undefined option must not turn its check off, so each is a TypeError.

import { isContents, textOf } from "./encodings.js";
import { readKey } from "./key.js";

/** @import { Contents, Expectations } from "../index.js" */
/** @typedef {[what: string, fits: (value: unknown) => boolean]} Kind */

/** @param {unknown} value */
const isCount = (value) => Number.isSafeInteger(value) && Number(value) >= 0;
/** @type {Kind} */
const CONTENTS = ["a string or bytes", isContents];
/** @type {Kind} */
const STRING = ["a string", (it) => typeof it === "string"];
/** @type {Kind} */
const DIGEST = ["64 hexadecimal digits", (it) => typeof it === "string" && /^[0-9a-f]{64}$/i.test(it)];

/** @type {Record<keyof Expectations, Kind>} */
const KINDS = {
  key: CONTENTS,
  policy: CONTENTS,
  policyDigest: DIGEST,
  textDigest: DIGEST,
  listVersion: ["an integer", (it) => typeof it === "bigint" || isCount(it)],
  host: STRING,
  nonce: STRING,
  recipient: STRING,
  maxAge: ["a whole number of seconds", isCount],
  now: ["a valid Date", (it) => it instanceof Date && !Number.isNaN(it.getTime())],
};

/**
 * @param {string} name
 * @param {(contents: Contents) => string} read
 * @param {Contents} contents
 */
function readOption(name, read, contents) {
  try {
    return read(contents);
  } catch (cause) {
    throw cause instanceof SyntaxError ? new TypeError(`${name}: ${cause.message}`) : cause;
  }
}

/**
 * The options, with the key as its digits and the policy as the text that is hashed.
 * @param {Expectations} given
 */
export function checked(given) {
  // Spreading alone would leave out an option that is inherited, or a getter of a class.
  const known = Object.keys(KINDS).filter((name) => name in Object(given));
  const options = { ...given, ...Object.fromEntries(known.map((name) => [name, Reflect.get(given, name)])) };
  for (const [name, value] of Object.entries(options)) {
    const kind = Object.entries(KINDS).find((it) => it[0] === name)?.[1];
    if (!kind) throw new TypeError(`there is no option ${name}; there are ${Object.keys(KINDS).join(", ")}`);
    if (!kind[1](value)) throw new TypeError(`${name} must be ${kind[0]}`);
  }
  const { key, policy, policyDigest, textDigest, listVersion } = options;
  if (key === undefined || (policy ?? policyDigest) === undefined) {
    throw new TypeError("the options need the attestor's key, and a policy or a policyDigest");
  }
  // The policy digest covers neither the entries of a set nor the version of a list.
  if (policy === undefined && (textDigest === undefined || listVersion === undefined)) {
    throw new TypeError("in place of a policy, a policyDigest needs a textDigest and a listVersion");
  }
  return {
    ...options,
    key: readOption("key", readKey, key),
    policy: policy === undefined ? undefined : readOption("policy", textOf, policy).replace(/\r\n?/g, "\n"),
  };
}
