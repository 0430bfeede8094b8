import { mustBe, report } from "./error.ts";

/** Call it to stop listening. */
export type Unsubscribe = () => void;

/** Calls listeners by an event's `type`. One that throws is reported, and the others still run. */
export class Emitter<E extends { type: string }> {
  /** By type, or under `undefined` for all. An array never changes, so a listener may add or remove one. */
  readonly #listeners = new Map<string | undefined, ((event: never) => void)[]>();
  readonly #onListen: (() => void) | undefined;

  /** @internal */
  constructor(onListen?: () => void) {
    this.#onListen = onListen;
  }

  /** Listens for one type of event. */
  on<T extends E["type"]>(
    type: T,
    listener: (event: Extract<E, { type: T }>) => void,
  ): Unsubscribe {
    return this.#listen(type, listener);
  }

  /** Listens for every type of event. */
  onAny(listener: (event: E) => void): Unsubscribe {
    return this.#listen(undefined, listener);
  }

  /** @internal */
  hasListeners(type: string): boolean {
    return this.#listenersTo(type).length > 0;
  }

  /** @internal */
  emit(event: E): void {
    for (const listener of this.#listenersTo()) callListener(listener, event as never);
    for (const listener of this.#listenersTo(event.type)) callListener(listener, event as never);
  }

  #listenersTo(type?: string): ((event: never) => void)[] {
    return this.#listeners.get(type) ?? [];
  }

  #listen(type: string | undefined, listener: (event: never) => void): Unsubscribe {
    checkListener(listener);
    this.#listeners.set(type, [...this.#listenersTo(type), listener]);
    this.#onListen?.();
    return () => {
      this.#listeners.set(
        type,
        this.#listenersTo(type).filter((other) => other !== listener),
      );
    };
  }
}

export function checkListener(listener: unknown): void {
  if (typeof listener !== "function") throw mustBe("a listener", "a function", listener);
}

export function callListener<T>(listener: (event: T) => void, event: T): void {
  try {
    listener(event);
  } catch (error) {
    report(error);
  }
}
