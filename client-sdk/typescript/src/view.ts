import { invalid } from "./error.ts";
import { sameValue } from "./properties.ts";
import type { Requests } from "./seat/requests.ts";
import { parseObjectId } from "./seat/snapshot.ts";
import * as Out from "./wire/client-tags.ts";
import { checkOptions } from "./wire/limits.ts";
import { checkRadius, distance, type Point, type WirePoint, writePoint } from "./wire/place.ts";

/** The part of the world that a client is sent. `{ radius: Infinity }` is all of it. */
export interface View {
  radius: number;
  centre?: Point | undefined;
  /** An object to stay centred on, in place of `centre`. */
  follows?: { readonly id: string } | undefined;
  /** Movement beyond this comes about five times a second. By default it is half of `radius`. */
  inner?: number | undefined;
}

type WireView = [
  radius: number,
  centre: WirePoint | undefined,
  follows: number[] | undefined,
  inner: number | undefined,
];

/** A centre that has moved by less than this share of the radius is not sent. */
const LEAST_MOVE = 1 / 32;

const ORIGIN: Point = [0, 0];

/** No `set_view` takes more bytes. */
const LONGEST_MESSAGE = 64;

/** @internal Sends a seat's view, and holds a moving camera to one message a beat. */
export class ViewWriter {
  /** What the relay was last told, unless it refused that. */
  sent: WireView | undefined;
  /** What it is to be told on the next beat. */
  due: WireView | undefined;
  readonly #requests: Requests;

  constructor(requests: Requests) {
    this.#requests = requests;
  }

  set(view: View | null): Promise<void> {
    const wire = view === null ? undefined : writeView(view);
    const { sent } = this;
    this.due = undefined;
    if (wire && sent && [0, 2, 3].every((field) => sameValue(wire[field], sent[field]))) {
      const [radius, centre] = wire;
      const moved = centre && sent[1] ? distance(centre, sent[1]) : 0;
      if (moved <= radius && !centre === !sent[1]) {
        if (moved > radius * LEAST_MOVE) this.due = wire;
        return Promise.resolve();
      }
    }
    return this.#send(wire);
  }

  /** A full queue keeps the move for a later beat. */
  beat(): void {
    if (this.due && this.#requests.hasSpaceFor(LONGEST_MESSAGE)) void this.#send(this.due);
  }

  #send(wire: WireView | undefined): Promise<void> {
    const result = this.#requests.send("setView", [Out.setView, wire], (error) => {
      if (error && this.sent === wire) this.sent = this.due = undefined;
    });
    this.sent = wire;
    this.due = undefined;
    return result;
  }
}

function writeView(view: View): WireView {
  checkOptions(view, ["radius", "centre", "follows", "inner"]);
  const { radius, follows, inner, centre = radius === Infinity ? ORIGIN : undefined } = view;
  if (!centre && !follows) throw invalid("a view needs `centre` or `follows`");
  return [
    checkRadius(radius),
    centre && writePoint(centre),
    follows && parseObjectId(follows.id),
    inner === undefined ? inner : checkRadius(inner),
  ];
}
