// The shared table in Chromium, which loads the module's own files with no bundler.

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { text } from "node:stream/consumers";
import { test } from "node:test";

import { ROOT, assertVerdicts } from "./common.js";

const PAGE = `<!doctype html><script type="module">
  const read = async (name) => (await fetch("/conformance/attestations/" + name)).text();
  const rows = await import("/sdk/js/test/table.js").then((it) => it.runTable(read)).catch(String);
  await fetch("/", { method: "POST", body: JSON.stringify(rows) });
</script>`;

const FLAGS = [
  ..."--headless --disable-gpu --disable-dev-shm-usage --disable-background-networking --no-proxy-server".split(" "),
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
];

const skip = !process.env.CI && spawnSync("chromium", ["--version"]).error && "chromium is not installed";

test("every case of the shared table has its verdict in Chromium", { skip, timeout: 300_000 }, async (context) => {
  const server = createServer(async (request, response) => {
    const { pathname } = new URL(request.url, "http://127.0.0.1");
    if (request.method === "POST") server.emit("rows", JSON.parse(await text(request)));
    const body = pathname === "/" ? PAGE : await readFile(new URL(`.${pathname}`, ROOT)).catch(() => "");
    response.writeHead(200, { "Content-Type": pathname === "/" ? "text/html" : "text/javascript" }).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const home = await mkdtemp(join(tmpdir(), "zkmbc-"));
  const url = `http://127.0.0.1:${server.address().port}/`;
  const browser = spawn("chromium", [...FLAGS, `--user-data-dir=${home}`, url], { env: { ...process.env, HOME: home } });
  // Its pipes close when the last of its processes has ended.
  const [ended, log] = [once(browser, "close"), text(browser.stderr)];
  browser.stdout.resume();
  context.after(async () => {
    browser.kill();
    server.close().closeAllConnections();
    await ended;
    await rm(home, { recursive: true, maxRetries: 10 });
  });
  const [rows] = await Promise.race([once(server, "rows"), ended.then(async () => [await log])]);
  if (typeof rows === "string") throw new Error(rows);
  assertVerdicts(rows);
});
