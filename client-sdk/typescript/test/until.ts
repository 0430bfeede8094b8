import { setTimeout as sleep } from "node:timers/promises";

/** How long to wait for anything. No test that passes comes near it. */
export const DEADLINE = 120_000;

export async function until(what: string, isSo: () => unknown): Promise<void> {
  const end = Date.now() + DEADLINE;
  while (!(await isSo())) {
    if (Date.now() > end) throw new Error(`timed out waiting until ${what}`);
    await sleep(100);
  }
}
