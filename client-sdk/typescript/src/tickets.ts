import { report } from "./error.ts";

/** Where tickets are kept. `sessionStorage` and `localStorage` fit. */
export interface TicketStorage {
  getItem(key: string): string | null | undefined;
  setItem(key: string, value: string): void;
  removeItem(key: string): void;
}

/** The place of one ticket. A storage that fails is reported, and costs no join. */
export class StoredTicket {
  readonly #storage: TicketStorage | undefined;
  readonly #key: string;

  /** Tickets of different scopes never meet. */
  constructor(storage: TicketStorage | undefined, scope: string[]) {
    this.#storage = storage;
    this.#key = `roomwire ticket ${JSON.stringify(scope)}`;
  }

  get(): string | null | undefined {
    return attempt(() => this.#storage?.getItem(this.#key));
  }

  set(ticket: string): void {
    attempt(() => this.#storage?.setItem(this.#key, ticket));
  }

  /** Leaves a ticket alone that another tab has since put in this one's place. */
  remove(ticket: string): void {
    if (this.get() === ticket) attempt(() => this.#storage?.removeItem(this.#key));
  }
}

function attempt<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    report(error);
    return undefined;
  }
}
