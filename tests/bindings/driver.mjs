// Does what each line of its input says, for the tests that all the language packages share.
import { once } from "node:events";
import { createInterface } from "node:readline";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";
import { IdleaseError, Sequence } from "idlease";

let opened = workerData?.opened;
let sequence;

function open(name, timeout) {
  opened = [name, timeout];
  sequence = new Sequence(name, { timeout: Number(timeout) });
  return "ok";
}

async function threads(size, count) {
  const workers = Array.from({ length: size }, () => new Worker(new URL(import.meta.url), { workerData: { opened, count } }));
  return (await Promise.all(workers.map((worker) => once(worker, "message")))).join("|");
}

function kindOfError(call) {
  try {
    call();
  } catch (error) {
    if (error instanceof TypeError || error instanceof RangeError) return "refused";
  }
  return "accepted";
}

function misuse() {
  const calls = [
    () => new Sequence(),
    () => new Sequence("orders", { timeout: 0 }),
    () => new Sequence("orders", { timeout: NaN }),
    () => new Sequence("orders", { socketDir: 5 }),
    () => new Sequence("orders", "/run/idlease"),
    () => new Sequence("orders", { socket_dir: "/run/idlease" }),
    () => sequence.take(),
    () => sequence.take(-1),
    () => sequence.take(1.5),
    () => sequence.takeText("3"),
    () => sequence.takeBigInt(100_000_001),
  ];
  return [...new Set(calls.map(kindOfError))].join(" ");
}

const commands = {
  open,
  next: () => sequence.nextBigInt(),
  text: () => sequence.nextText(),
  take: (count) => sequence.takeBigInt(Number(count)).join(" "),
  take_text: (count) => sequence.takeText(Number(count)).join(" "),
  threads: (size, count) => threads(Number(size), count),
  misuse,
};

if (isMainThread) {
  for await (const line of createInterface(process.stdin)) {
    const [command, ...words] = line.split(" ");
    try {
      console.log(String(await commands[command](...words)));
    } catch (error) {
      if (!(error instanceof IdleaseError)) throw error;
      console.log("error", error.code, error.message);
    }
  }
} else {
  open(...opened);
  parentPort.postMessage(commands.take(workerData.count));
}
