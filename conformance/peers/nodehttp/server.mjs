// An HTTPS server on Node that prints what it makes of each request, for the
// tests that compare real servers with a policy. Its argument is the port.
// It reads cert.pem and key.pem from its working directory.

import { Buffer } from "node:buffer";
import { readFileSync, writeSync } from "node:fs";
import { createServer } from "node:https";
import { posix } from "node:path";
import { argv, stdout } from "node:process";
import { unescape } from "node:querystring";
import { URL } from "node:url";

/**
 * Writes text as nginx's access log does, so that one reader serves both.
 * @param {string} text
 * @returns {string}
 */
function escape(text) {
  return Buffer.from(text)
    .toString("latin1")
    .replace(/[^ -~]|["\\]/g, (byte) => `\\x${Buffer.from(byte, "latin1").toString("hex")}`);
}

/**
 * Node leaves the target to the application. This reads it as many do: joined
 * to Host as one URL, then decoded, then in the file system's normal form.
 * @param {import("node:http").IncomingMessage} request
 * @returns {string[] | undefined} The host, the path and the query.
 */
function read({ url: target = "", headers: { host = "unnamed" } }) {
  const address = target.startsWith("/") ? `https://${host}${target}` : target;
  if (!URL.canParse(address)) {
    return undefined;
  }
  const { hostname, pathname, search } = new URL(address);
  const query = unescape(search.slice(1).replaceAll("+", " "));
  return [hostname, posix.normalize(unescape(pathname)), query];
}

const identity = { cert: readFileSync("cert.pem"), key: readFileSync("key.pem") };
createServer(identity, (request, response) => {
  const parts = read(request);
  if (parts) {
    // Not buffered: the line must be there when the connection ends.
    writeSync(stdout.fd, `acted\t${parts.map(escape).join("\t")}\n`);
  } else {
    response.statusCode = 400;
  }
  response.end();
}).listen(Number(argv[2]), "127.0.0.1");
