// A GraphQL endpoint on Node, for the tests of attestations. Its argument is the port.
// It reads cert.pem and key.pem from its working directory.

import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { argv } from "node:process";
import { setTimeout } from "node:timers/promises";

const items = Array.from({ length: 600 }, (_, id) => ({ id, memo: "Café \"Zoë\"", amount: -1.5e-7 }));
const answer = JSON.stringify({ data: { items, account: { owner: "Zoë", balance: 1234.5 } } });

const identity = { cert: readFileSync("cert.pem"), key: readFileSync("key.pem") };
createServer(identity, async (request, response) => {
  await request.toArray();
  if (request.headers.authorization !== "Bearer hunter2") {
    response.writeHead(401).end("Who are you?");
    return;
  }
  response.writeEarlyHints({ link: "</style.css>; rel=preload" });
  response.setHeader("x_request_id", "7");
  response.setHeader("Set-Cookie", ["name=Zoë", `session=${"s".repeat(2000)}`]);
  for (let at = 0; at < answer.length; at += 1000) {
    response.write(answer.slice(at, at + 1000));
    await setTimeout(1);
  }
  if (request.headers["x-crash"]) {
    response.destroy();
  } else {
    response.addTrailers({ "Server-Timing": "db;dur=53" });
    response.end();
  }
}).listen(Number(argv[2]), "127.0.0.1");
