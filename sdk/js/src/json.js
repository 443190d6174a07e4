// JSON.parse rounds large integers, and lets the last of two fields with one name win. Neither may
// happen to a signed file, so this reads the structure itself.

/** An attestation has 4. */
const MAX_DEPTH = 32;
const SPACE = /[ \t\r\n]*/y;
const WORD = /true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;

/**
 * An object becomes a Map, and an unsigned integer of up to 20 digits a bigint. Throws a SyntaxError.
 * @param {string} text
 * @returns {unknown}
 */
export function parse(text) {
  let at = 0;

  /** @type {(what: string) => never} */
  const fail = (what) => {
    throw new SyntaxError(`${what} at line ${text.slice(0, at).split("\n").length}`);
  };

  /** @param {RegExp} pattern */
  function match(pattern) {
    pattern.lastIndex = at;
    const found = pattern.exec(text)?.[0] ?? "";
    at += found.length;
    return found;
  }

  /** @param {string} mark */
  function take(mark) {
    match(SPACE);
    const isThere = text[at] === mark;
    if (isThere) at++;
    return isThere;
  }

  /** After its opening quote. */
  function string() {
    const start = at - 1;
    while (at < text.length && text[at] !== '"') at += text[at] === "\\" ? 2 : 1;
    /** @type {string} */
    let value;
    try {
      value = JSON.parse(text.slice(start, ++at));
    } catch {
      fail("a malformed text");
    }
    return /\p{Surrogate}/u.test(value) ? fail("half a surrogate pair") : value;
  }

  /**
   * @param {string} end
   * @param {() => void} item
   */
  function items(end, item) {
    if (take(end)) return;
    do item();
    while (take(","));
    if (!take(end)) fail(`expected , or ${end}`);
  }

  /**
   * @param {number} depth
   * @returns {unknown}
   */
  function value(depth) {
    if (depth > MAX_DEPTH) fail("too many levels");
    if (take('"')) return string();
    if (take("[")) {
      /** @type {unknown[]} */
      const list = [];
      items("]", () => list.push(value(depth + 1)));
      return list;
    }
    if (take("{")) {
      /** @type {Map<string, unknown>} */
      const fields = new Map();
      items("}", () => {
        const name = take('"') ? string() : fail("expected a field's name");
        if (fields.has(name)) fail("a repeated field");
        if (!take(":")) fail("expected :");
        fields.set(name, value(depth + 1));
      });
      return fields;
    }
    const word = match(WORD) || fail("expected a value");
    return /^\d{1,20}$/.test(word) ? BigInt(word) : JSON.parse(word);
  }

  const whole = value(0);
  match(SPACE);
  return at === text.length ? whole : fail("text after the end");
}

/**
 * With no spaces, and the fields in their order.
 * @param {unknown} value
 * @returns {string}
 */
export function compact(value) {
  if (typeof value === "bigint") return value.toString();
  if (Array.isArray(value)) return `[${value.map(compact).join(",")}]`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  return `{${Object.entries(value).map((field) => field.map(compact).join(":")).join(",")}}`;
}
