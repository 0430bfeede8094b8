import type { RoomwireError } from "../error.ts";

/** The clock and the network. A test or an unusual runtime can give the client its own. */
export interface Platform {
  /** Milliseconds on a clock that never runs backwards. */
  now(): number;
  /** A number from 0 to below 1. */
  random(): number;
  /** Returns a function that cancels the timer. */
  setTimer(callback: () => void, delay: number): () => void;
  /** It must call no handler before it has returned. */
  openSocket(url: string, handlers: SocketHandlers): Socket;
  /** Absent where there is no WebTransport. */
  openDatagrams?:
    | ((
        url: string,
        certificate: Uint8Array,
        onDatagram: (bytes: Uint8Array) => void,
      ) => DatagramSession)
    | undefined;
}

export interface SocketHandlers {
  onOpen(): void;
  onMessage(bytes: Uint8Array): void;
  onClose(cause: RoomwireError): void;
}

export interface Socket {
  /** The bytes that have been sent and have not left yet. */
  readonly backlog: number;
  send(bytes: Uint8Array): void;
  /** No handler is called after this. */
  close(): void;
}

export interface DatagramSession {
  /** The most bytes in a datagram: 0 until the session is open, and after it has ended. */
  readonly size: number;
  send(bytes: Uint8Array): void;
  close(): void;
}
