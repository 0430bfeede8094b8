import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { Log } from "./log.ts";
import { ROOT } from "./programs.ts";

/** A process of a scenario's own, whose output is read by the line. */
export class Child<T> {
  readonly output: Log<T>;
  /** The end of what it has written to standard error. */
  errors = "";
  readonly #process: ChildProcessWithoutNullStreams;
  readonly #exit: Log<number | null>;
  readonly #closed: Promise<void>;

  constructor(name: string, path: string, flags: string[], parse: (line: string) => T) {
    this.output = new Log(name);
    this.#exit = new Log(name);
    this.#process = spawn(path, flags, { cwd: ROOT });
    const note = (text: unknown) => (this.errors = (this.errors + String(text)).slice(-2000));
    this.#process.on("error", note);
    this.#process.stderr.on("data", note);
    this.#process.stdin.on("error", note);
    createInterface({ input: this.#process.stdout }).on("line", (line) =>
      this.output.add(parse(line)),
    );
    this.#closed = new Promise((resolve) => {
      this.#process.on("close", (code) => {
        this.output.end(`exited with ${code} and said ${JSON.stringify(this.errors)}`);
        this.#exit.add(code);
        resolve();
      });
    });
  }

  write(text: string): void {
    this.#process.stdin.write(text);
  }

  endInput(): void {
    this.#process.stdin.end();
  }

  signal(signal: NodeJS.Signals): void {
    this.#process.kill(signal);
  }

  /** Waits for its exit code, which is null after a signal. */
  exit(): Promise<number | null> {
    return this.#exit.next("exit", () => true);
  }

  async kill(): Promise<void> {
    this.signal("SIGKILL");
    await this.#closed;
  }
}
