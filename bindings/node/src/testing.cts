// A stand-in for unit tests. It needs no agent and no native code.
import { checkOptions, checkString, IdleaseError, inBatches } from "./source.cjs";
import type { IdSource } from "./source.cjs";

const JS_SAFE_MAX = 9_000_000_000_000_000n;

/** Counts up from `start`, in memory. Another fake gives the same IDs, so keep them out of real data. */
export class FakeSequence implements IdSource {
  #next: bigint;

  constructor(
    readonly name = "fake",
    options: { start?: number | bigint } = {},
  ) {
    checkString("the name", name);
    checkOptions(options, "start");
    this.#next = BigInt(options.start ?? 1);
  }

  readonly next = (): number => {
    if (this.#next > JS_SAFE_MAX) throw new IdleaseError("WIDE", "WIDE a number would round it; use nextBigInt() or nextText()");
    return Number(this.nextBigInt());
  };
  readonly nextBigInt = (): bigint => this.#next++;
  readonly nextText = (): string => String(this.nextBigInt());
  readonly take = inBatches(this.next);
  readonly takeBigInt = inBatches(this.nextBigInt);
  readonly takeText = inBatches(this.nextText);
  readonly ready: IdSource["ready"] = async () => {};
}
