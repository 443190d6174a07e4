import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

export const ROOT = new URL("../../../", import.meta.url);

export const read = (name) => readFileSync(new URL(`conformance/attestations/${name}`, ROOT), "utf8");

export function assertVerdicts(rows) {
  assert.equal(rows.length, JSON.parse(read("cases.json")).cases.length);
  for (const { name, expected, actual } of rows) assert.deepEqual({ name, ...actual }, { name, ...expected });
}
