// For each line of its input, which is a call that makes an ID, prints how many a second it made in one round.
import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import { Sequence } from "idlease";
import { nanoid } from "nanoid";

const ROUND_MS = 100;
const scope = { randomUUID, nanoid, orders: new Sequence("orders"), events: new Sequence("events"), links: new Sequence("links") };
const loops = new Map();

// Each call has a loop of its own, so that the compiler specialises it.
const compile = (call) =>
  new Function(...Object.keys(scope), `let last; for (let i = 0; i < 10000; ++i) { const id = ${call}; if (id === last) throw new Error("a repeat"); last = id; }`);

for await (const call of createInterface(process.stdin)) {
  const loop = loops.getOrInsertComputed(call, compile);
  const began = performance.now();
  let count = 0;
  for (; performance.now() - began < ROUND_MS; count += 10_000) loop(...Object.values(scope));
  console.log(String((count / (performance.now() - began)) * 1000));
}
