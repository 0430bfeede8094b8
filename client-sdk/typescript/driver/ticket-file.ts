import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { RoomwireError } from "../src/index.ts";

/** Keeps a ticket for each room, as JSON. With no path it keeps nothing. */
export class TicketFile {
  readonly #path: string | undefined;

  constructor(path: string | undefined) {
    this.#path = path;
  }

  /** With no name, the ticket that was stored last. */
  get(room: string | undefined): string | undefined {
    const tickets = this.#read();
    return room === undefined ? [...tickets.values()].at(-1) : tickets.get(room);
  }

  store(room: string, ticket: string): void {
    this.#write([...[...this.#read()].filter(([name]) => name !== room), [room, ticket]]);
  }

  remove(ticket: string | undefined): void {
    this.#write([...this.#read()].filter(([, stored]) => stored !== ticket));
  }

  #read(): Map<string, string> {
    if (!this.#path || !existsSync(this.#path)) return new Map();
    try {
      return new Map(JSON.parse(readFileSync(this.#path, "utf8") || "[]") as [string, string][]);
    } catch {
      throw new RoomwireError("invalid_ticket", `${this.#path} is no ticket file of this driver`);
    }
  }

  #write(tickets: string[][]): void {
    if (!this.#path) return;
    if (tickets.length === 0) rmSync(this.#path, { force: true });
    else writeFileSync(this.#path, JSON.stringify(tickets), { mode: 0o600 });
  }
}
