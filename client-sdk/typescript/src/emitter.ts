import { invalid, report } from "./error.ts";

/** Call it to stop listening. */
export type Unsubscribe = () => void;

/** Calls listeners by an event's `type`. One that throws is reported, and the others still run. */
export class Emitter<E extends { type: string }> {
  /** The arrays are replaced and never changed, so that a listener may add or remove listeners. */
  readonly #listeners = new Map<string, ((event: never) => void)[]>();
  #listenersToAll: ((event: E) => void)[] = [];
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
    checkListener(listener);
    const current = () => this.#listeners.get(type) ?? [];
    this.#listeners.set(type, [...current(), listener]);
    this.#onListen?.();
    return () => {
      this.#listeners.set(
        type,
        current().filter((other) => other !== listener),
      );
    };
  }

  /** Listens for every type of event. */
  onAny(listener: (event: E) => void): Unsubscribe {
    checkListener(listener);
    this.#listenersToAll = [...this.#listenersToAll, listener];
    return () => {
      this.#listenersToAll = this.#listenersToAll.filter((other) => other !== listener);
    };
  }

  /** @internal */
  hasListeners(type: string): boolean {
    return (this.#listeners.get(type)?.length ?? 0) > 0;
  }

  /** @internal */
  emit(event: E): void {
    for (const listener of this.#listenersToAll) callListener(listener, event);
    const listeners = this.#listeners.get(event.type);
    if (listeners) for (const listener of listeners) callListener(listener, event as never);
  }
}

export function checkListener(listener: unknown): void {
  if (typeof listener !== "function") throw invalid("a listener must be a function");
}

export function callListener<T>(listener: (event: T) => void, event: T): void {
  try {
    listener(event);
  } catch (error) {
    report(error);
  }
}
