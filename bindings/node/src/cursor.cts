// Loads the native part, which native.cc defines.
import { IdleaseError } from "./source.cjs";

export interface Cursor {
  next: () => number;
  nextBigInt: () => bigint;
  nextText: () => string;
  /** Whether an ID is in hand. If none is, it asks the agent, and a later call gets the answer. It never waits. */
  poll: () => boolean;
}

interface Native {
  open(name: string, socketDir: string, timeout: number, errorClass: typeof IdleaseError): Cursor;
}

/** Where the native part cannot be loaded, a program's schema still imports, but every call is refused. */
function load(): Native {
  try {
    return require("./idlease.node");
  } catch (error) {
    const refuse = (): never => {
      throw new IdleaseError(
        "INVALID",
        `INVALID the native part of idlease, which runs only on Linux, did not load: ${error}; ` +
          'in unit tests, use FakeSequence from "idlease/testing"',
      );
    };
    return { open: () => ({ next: refuse, nextBigInt: refuse, nextText: refuse, poll: refuse }) };
  }
}

const native = load();
// The garbage collector cannot see what a connection costs, so equal sequences share one, and keep it.
const cursors = new Map<string, Cursor>();

export function openCursor(name: string, socketDir: string, timeout: number): Cursor {
  const key = JSON.stringify([name, socketDir, timeout]);
  return cursors.getOrInsertComputed(key, () => native.open(name, socketDir, timeout, IdleaseError));
}
