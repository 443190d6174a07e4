// Runs conformance/attestations/cases.json, in Node or in a page.

import { AttestationError, verify } from "../src/verify.js";

const OPTIONS = { host: "host", nonce: "nonce", recipient: "recipient", max_age: "maxAge" };

function edited(text, edit) {
  if (edit && !text.includes(edit[0])) throw new Error(`no ${edit[0]} to replace`);
  return edit ? text.split(edit[0]).join(edit[1]) : text;
}

function withClaims(text, edit) {
  const binary = (it) => String.fromCharCode(...new TextEncoder().encode(it));
  const part = text.split(".")[1];
  const claims = edited(atob(part.replaceAll("-", "+").replaceAll("_", "/")), edit.map(binary));
  return text.replace(part, btoa(claims).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", ""));
}

function encoded(text, encoding) {
  const marked = `\ufeff${text}`;
  if (encoding === "utf-8-bom") return new TextEncoder().encode(marked);
  const view = new DataView(new ArrayBuffer(2 * marked.length));
  marked.split("").forEach((unit, at) => view.setUint16(2 * at, unit.charCodeAt(0), encoding === "utf-16le"));
  return view.buffer;
}

async function outcome(it, read) {
  let file = edited(await read(it.file), it.file_edit);
  if (it.claims_edit) file = withClaims(file, it.claims_edit);
  const key = it.key.includes(".") ? await read(it.key) : it.key;
  const options = { key, policy: await read(it.policy), now: new Date(1000 * it.now) };
  for (const [field, option] of Object.entries(OPTIONS)) if (field in it) options[option] = it[field];
  try {
    const facts = await verify(it.encoding ? encoded(file, it.encoding) : file, options);
    const revealed = Object.fromEntries(facts.revealed.map(({ name, value }) => [name, value]));
    return { verdict: "valid", list_version: String(facts.list_version), revealed };
  } catch (error) {
    if (error instanceof AttestationError) return { verdict: error.reason };
    return { verdict: error instanceof TypeError && error.message.startsWith("key: ") ? "key" : String(error) };
  }
}

/** `read` gives the text of a file beside the table. */
export async function runTable(read) {
  const { samples, cases } = JSON.parse(await read("cases.json"));
  const rows = [];
  for (const own of cases) {
    const it = { ...samples[own.sample], ...own };
    const { verdict, list_version, revealed } = it;
    const expected = verdict === "valid" ? { verdict, list_version, revealed } : { verdict };
    rows.push({ name: `${it.sample}: ${it.name}`, expected, actual: await outcome(it, read) });
  }
  return rows;
}
