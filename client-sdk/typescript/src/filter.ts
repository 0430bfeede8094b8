import { invalid, mustBe } from "./error.ts";
import { encode } from "./wire/encode.ts";
import { checkInteger, checkName } from "./wire/limits.ts";

const ALL = 0;
const ANY = 1;
const NOT = 2;
const ONE_OF = 3;
const RANGE = 4;
const FREE_SEATS = 5;

const LARGEST = 8192;

/** Picks rooms by the properties that they list. */
export class Filter {
  readonly #wire: unknown[];

  private constructor(...wire: unknown[]) {
    if (encode(wire).length > LARGEST)
      throw invalid(`a filter is over the limit of ${LARGEST} bytes`);
    this.#wire = wire;
  }

  /** Rooms that list this value. `null` matches those that list none. */
  static equal(key: string, value: unknown): Filter {
    return Filter.oneOf(key, [value]);
  }

  /** Rooms that list any of these values. */
  static oneOf(key: string, values: readonly unknown[]): Filter {
    return new Filter(ONE_OF, checkName("a key", key), [...values]);
  }

  /** Rooms that list a number from `min` to `max`, both included. `undefined` is no bound. */
  static range(key: string, min: number | bigint | undefined, max?: number | bigint): Filter {
    return new Filter(RANGE, checkName("a key", key), min, max);
  }

  /** Rooms that are open, with this many seats neither taken nor reserved. */
  static freeSeats(seats: number): Filter {
    return new Filter(FREE_SEATS, checkInteger("seats", seats, 0));
  }

  static all(...filters: Filter[]): Filter {
    return new Filter(ALL, ...filters.map(Filter.write));
  }

  static any(...filters: Filter[]): Filter {
    return new Filter(ANY, ...filters.map(Filter.write));
  }

  static not(filter: Filter): Filter {
    return new Filter(NOT, Filter.write(filter));
  }

  /** @internal */
  static write(this: void, filter: Filter | undefined): unknown {
    if (filter === undefined) return undefined;
    if (filter instanceof Filter) return filter.#wire;
    throw mustBe("a filter", "a Filter", filter);
  }
}
