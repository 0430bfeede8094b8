import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Browser, launch, type Page } from "puppeteer-core";

/** How long to wait for anything. No test that passes comes near it. */
const DEADLINE = 120_000;

/** The `chromium` on the path, or the program that CHROMIUM names. */
function findChromium(): string {
  const onPath = (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, "chromium"));
  const path = process.env.CHROMIUM ?? onPath.find((candidate) => existsSync(candidate));
  if (!path) throw new Error("there is no chromium on the path; install it, or set CHROMIUM");
  return path;
}

export function startChromium(): Promise<Browser> {
  return launch({
    executablePath: findChromium(),
    timeout: DEADLINE,
    args: [
      "--disable-gpu",
      "--disable-component-update",
      ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
    ],
    // A hidden tab must be slowed as a player's is.
    ignoreDefaultArgs: [
      "--disable-background-timer-throttling",
      "--disable-renderer-backgrounding",
    ],
  });
}

export async function openTab(browser: Browser): Promise<Page> {
  const page = await browser.newPage();
  page.setDefaultTimeout(DEADLINE);
  await page.bringToFront();
  return page;
}

export async function until(what: string, isSo: () => unknown): Promise<void> {
  const end = Date.now() + DEADLINE;
  while (!(await isSo())) {
    if (Date.now() > end) throw new Error(`timed out waiting until ${what}`);
    await sleep(100);
  }
}
