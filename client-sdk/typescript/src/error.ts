/** The codes that this version knows. A newer relay may send others. */
export type ErrorCode =
  | "address_limit"
  | "already_in_room"
  | "banned"
  | "certificate"
  | "conflict"
  | "connection_refused"
  | "forbidden"
  | "interrupted"
  | "invalid"
  | "invalid_ticket"
  | "key_exists"
  | "kicked"
  | "link_lost"
  | "no_match"
  | "no_such_actor"
  | "no_such_object"
  | "no_such_room"
  | "not_in_room"
  | "protocol_error"
  | "queue_full"
  | "quota"
  | "rate_limited"
  | "replaced"
  | "restarting"
  | "room_closed"
  | "room_exists"
  | "room_failed"
  | "room_full"
  | "room_gone"
  | "seat_expired"
  | "server_full"
  | "shutdown"
  | "stale_level"
  | "timeout"
  | "too_deep"
  | "too_large"
  | "too_slow"
  | "unauthorized"
  | "unavailable"
  | "unsupported"
  | "version_mismatch"
  | "wrong_password"
  | (string & {});

const RETRYABLE = ["unavailable", "restarting", "server_full", "queue_full"];
const LOST_RACE = ["conflict", "key_exists", "no_such_object", "stale_level"];
const SEAT_GONE = [
  "invalid_ticket",
  "seat_expired",
  "room_gone",
  "room_failed",
  "kicked",
  "banned",
  "too_slow",
  "rate_limited",
];

/** Every error of the SDK. Match on `code`: the message is for people, and may change. */
export class RoomwireError extends Error {
  override readonly name = "RoomwireError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string) {
    super(message);
    this.code = code;
  }

  /** Whether the same request may succeed later. */
  get isRetryable(): boolean {
    return RETRYABLE.includes(this.code);
  }

  /** Whether another actor was first, which is normal in play. */
  get isLostRace(): boolean {
    return LOST_RACE.includes(this.code);
  }

  /** Whether the seat has ended for good, so that its ticket is of no more use. */
  get isSeatGone(): boolean {
    return SEAT_GONE.includes(this.code);
  }
}

export function invalid(message: string): RoomwireError {
  return new RoomwireError("invalid", message);
}

export function kindOf(value: unknown): string {
  return Object.prototype.toString.call(value);
}

export function mustBe(what: string, wanted: string, value: unknown): RoomwireError {
  // `String` throws for an object with no prototype, or with a key `toString`.
  return invalid(
    `${what} must be ${wanted}, not ${value && typeof value === "object" ? kindOf(value) : String(value)}`,
  );
}

/** Shows an error of the game's own code, without stopping the client or the process. */
export function report(error: unknown): void {
  if ("document" in globalThis) reportError(error);
  else console.error(error);
}

export function ignore(): void {
  // For promises whose failure is handled in another way.
}
