import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, launch, type Page } from "puppeteer-core";
import { DEADLINE } from "../until.ts";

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
