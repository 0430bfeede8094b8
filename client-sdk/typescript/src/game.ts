/**
 * A game's own types, as in `new Client<MyGame>(...)`. They check the game's code when it is
 * compiled. What another player sends is not checked against them.
 *
 * ```ts
 * interface MyGame {
 *   events: { 1: string };
 *   calls: { 1: { wheel: number } };
 *   states: { ship: { x: number; y: number } };
 * }
 * ```
 */
export interface Game {
  /** The data of each event, by its code. */
  events?: object;
  /** The data of each call, by its code. */
  calls?: object;
  /** The state of each kind of object, by its archetype. */
  states?: object;
}

export type EventsOf<G> = G extends { events: infer T } ? T : Record<number, unknown>;
export type CallsOf<G> = G extends { calls: infer T } ? T : Record<number, unknown>;
export type StatesOf<G> = G extends { states: infer T } ? T : Record<string, unknown>;

export type EventCode<G> = keyof EventsOf<G> & number;
export type CallCode<G> = keyof CallsOf<G> & number;
export type Archetype<G> = keyof StatesOf<G> & string;
