/** What `Sequence` and `FakeSequence` have in common. Each function may be passed on without its object. */
export interface IdSource {
  /** Gives one ID, as a number. It refuses a sequence whose maximum is above 9,000,000,000,000,000. */
  readonly next: () => number;
  /** Gives one ID of any range or Snowflake sequence. */
  readonly nextBigInt: () => bigint;
  /** Gives one ID of any sequence, as text. */
  readonly nextText: () => string;
  /** Gives exactly `count` IDs, as `next` would. */
  readonly take: (count: number) => number[];
  /** Gives exactly `count` IDs, as `nextBigInt` would. */
  readonly takeBigInt: (count: number) => bigint[];
  /** Gives exactly `count` IDs, as `nextText` would. */
  readonly takeText: (count: number) => string[];
  /** Resolves once the sequence can give an ID. The event loop goes on while it waits. */
  readonly ready: (options?: ReadyOptions) => Promise<void>;
}

export interface ReadyOptions {
  /** How long to wait, in milliseconds. The default is 30,000. */
  timeout?: number;
  signal?: AbortSignal;
}

export type Code =
  | "INVALID"
  | "UNREACHABLE"
  | "UNAVAILABLE"
  | "NOSEQ"
  | "WIDE"
  | "EXHAUSTED"
  | "PAUSED"
  | "THROTTLED"
  | "NOPERM";

/** No ID was given. `code` says why. */
export class IdleaseError extends Error {
  override name = "IdleaseError";

  constructor(
    readonly code: Code,
    message: string,
  ) {
    super(message);
  }
}

const MOST_AT_ONCE = 100_000_000;

export function checkWholeNumber(what: string, value: number, least: number, most: number): void {
  if (typeof value !== "number") throw new TypeError(`${what} must be a number, not ${typeof value}`);
  if (!Number.isInteger(value) || value < least || value > most) {
    throw new RangeError(`${what} must be a whole number from ${least} to ${most}, not ${value}`);
  }
}

export function checkString(what: string, value: string): void {
  if (typeof value !== "string") throw new TypeError(`${what} must be a string, not ${typeof value}`);
}

export function checkOptions(options: object, ...known: string[]): void {
  if (typeof options === "object" && options !== null && Object.keys(options).every((key) => known.includes(key))) return;
  throw new TypeError(`the options must be an object, with only ${known.join(" and ")}`);
}

/** Makes a function that gives many IDs out of one that gives one. */
export function inBatches<Id>(next: () => Id): (count: number) => Id[] {
  return (count) => {
    checkWholeNumber("the count", count, 0, MOST_AT_ONCE);
    const ids: Id[] = [];
    while (ids.length < count) ids.push(next());
    return ids;
  };
}
