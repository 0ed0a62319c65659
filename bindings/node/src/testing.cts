// A stand-in for unit tests. It needs no agent and no native code.
import { checkWholeNumber, inBatches } from "./source.cjs";
import type { IdSource } from "./source.cjs";

/** Counts up from `start`, in memory. Another fake gives the same IDs, so keep them out of real data. */
export class FakeSequence implements IdSource {
  #next: number;

  constructor(
    readonly name = "fake",
    { start = 1 }: { start?: number } = {},
  ) {
    checkWholeNumber("the start", start, 0, 9_000_000_000_000_000);
    this.#next = start;
  }

  readonly next = (): number => this.#next++;
  readonly nextBigInt = (): bigint => BigInt(this.next());
  readonly nextText = (): string => String(this.next());
  readonly take = inBatches(this.next);
  readonly takeBigInt = inBatches(this.nextBigInt);
  readonly takeText = inBatches(this.nextText);
  readonly ready: IdSource["ready"] = async () => {};
}
