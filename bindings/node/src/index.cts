import { setTimeout as sleep } from "node:timers/promises";
import { openCursor } from "./cursor.cjs";
import { checkOptions, checkString, checkWholeNumber, IdleaseError, inBatches } from "./source.cjs";
import type { IdSource, ReadyOptions } from "./source.cjs";

export { IdleaseError };
export type { Code, IdSource, ReadyOptions } from "./source.cjs";

export interface SequenceOptions {
  /** The directory of the agent's sockets. The default is `$IDLEASE_SOCKET_DIR`, or else `/run/idlease`. */
  socketDir?: string;
  /** How long a call may hold up the event loop while it waits for the agent, in milliseconds. The default is 500. */
  timeout?: number;
}

const LONGEST_TIMEOUT = 86_400_000;
const POLL_INTERVAL = 5;

async function awaitId(name: string, poll: () => boolean, options: ReadyOptions): Promise<void> {
  checkOptions(options, "timeout", "signal");
  const { timeout = 30_000, signal } = options;
  checkWholeNumber("the timeout", timeout, 0, LONGEST_TIMEOUT);
  const deadline = performance.now() + timeout;
  let setback = new IdleaseError("UNREACHABLE", `UNREACHABLE the agent gave no ID of ${name} in ${timeout} ms`);
  for (;;) {
    try {
      if (poll()) return;
    } catch (error) {
      if (!(error instanceof IdleaseError) || !["UNREACHABLE", "UNAVAILABLE", "THROTTLED"].includes(error.code)) throw error;
      setback = error;
    }
    if (performance.now() >= deadline) throw setback;
    await sleep(POLL_INTERVAL, undefined, { signal }); // oxlint-disable-line no-await-in-loop
  }
}

/** A stream of one sequence's IDs, from the local agent. It connects at first use. A refusal is an `IdleaseError`. */
export class Sequence implements IdSource {
  readonly next: IdSource["next"];
  readonly nextBigInt: IdSource["nextBigInt"];
  readonly nextText: IdSource["nextText"];
  readonly take: IdSource["take"];
  readonly takeBigInt: IdSource["takeBigInt"];
  readonly takeText: IdSource["takeText"];
  readonly ready: IdSource["ready"];

  constructor(
    readonly name: string,
    options: SequenceOptions = {},
  ) {
    checkOptions(options, "socketDir", "timeout");
    const { socketDir = process.env.IDLEASE_SOCKET_DIR ?? "", timeout = 500 } = options;
    checkString("the sequence's name", name);
    checkString("socketDir", socketDir);
    checkWholeNumber("the timeout", timeout, 1, LONGEST_TIMEOUT);
    const cursor = openCursor(name, socketDir, timeout);
    this.next = cursor.next;
    this.nextBigInt = cursor.nextBigInt;
    this.nextText = cursor.nextText;
    this.take = inBatches(cursor.next);
    this.takeBigInt = inBatches(cursor.nextBigInt);
    this.takeText = inBatches(cursor.nextText);
    this.ready = (options = {}) => awaitId(name, cursor.poll, options);
  }
}
