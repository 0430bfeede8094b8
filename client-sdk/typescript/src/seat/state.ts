import { concat, sameBytes } from "../wire/bytes.ts";
import { decodePayload } from "../wire/decode.ts";
import { MAX_DEPTH } from "../wire/encode.ts";
import { Layout } from "../wire/layout.ts";
import type { StoredState, WireEntered } from "../wire/messages.ts";
import { Reader } from "../wire/reader.ts";

/** The bit of a state's marks that says that the object rests until the next state. */
export const RESTS = 1;

/** The bits that count its teleports, so that the news survives the loss of any one state. */
export const TELEPORTS = 0x7e;

/** A longer array is a list of data, and is not cut into fields. */
const MOST_FIELDS = 64;

/** One state of an object. */
export class State {
  /** Its bytes, as the writer cut them up. */
  readonly fields: Uint8Array[];
  layout: Layout | undefined;
  readonly time: number;
  /** Its writer's count, or zero if nobody has written it in this epoch. */
  sequence: number;
  marks: number;
  #value: unknown;
  #isDecoded = false;

  constructor(
    fields: Uint8Array[],
    layout: Layout | undefined,
    time: number,
    sequence: number,
    marks: number,
  ) {
    this.fields = fields;
    this.layout = layout;
    this.time = time;
    this.sequence = sequence;
    this.marks = marks;
  }

  static stored([, , time, sequence, marks, fields, layout]: StoredState): State {
    return State.first(fields ?? [], layout?.[1], time, [sequence, marks, layout?.[0]]);
  }

  /** The state of a spawn, or with `entered` of an object that has come into view. */
  static first(
    fields: Uint8Array[],
    layout: Uint8Array | null | undefined,
    time: number,
    entered?: WireEntered | null,
  ): State {
    const [sequence, marks, layoutId] = entered ?? [0, RESTS];
    // The fields would keep the whole batch that they came in alive.
    const copies = fields.map((field) => field.slice());
    return new State(
      copies,
      layout ? new Layout(layoutId ?? 0, layout) : undefined,
      time,
      sequence,
      marks,
    );
  }

  get bytes(): Uint8Array {
    return concat(this.fields);
  }

  /** It is `undefined` if the bytes are no MessagePack, or do not fit their layout. */
  get value(): unknown {
    if (!this.#isDecoded) {
      const value = decodePayload(this.bytes);
      this.#value = this.layout ? this.layout.name(value) : value;
      this.#isDecoded = true;
    }
    return this.#value;
  }

  /** The same bytes under other names are another state. */
  holds(bytes: Uint8Array, layout: Uint8Array | undefined): boolean {
    return sameBytes(this.bytes, bytes) && sameBytes(this.layout?.bytes, layout);
  }
}

/** Cuts an array into its header and its items, so that a write can leave out those that stand. */
export function cutIntoFields(bytes: Uint8Array): Uint8Array[] {
  try {
    const reader = new Reader(bytes);
    const length = reader.enterArray() ?? Infinity;
    if (length > MOST_FIELDS) return [bytes];
    const fields = [bytes.subarray(0, reader.offset)];
    for (let left = length; left > 0; left--) {
      const start = reader.offset;
      reader.value(MAX_DEPTH);
      fields.push(bytes.subarray(start, reader.offset));
    }
    return reader.offset === bytes.length ? fields : [bytes];
  } catch {
    // Bytes of the game's own encoding travel whole.
    return [bytes];
  }
}
