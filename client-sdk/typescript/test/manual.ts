import { readFileSync } from "node:fs";
import { join } from "node:path";

export const SDK = join(import.meta.dirname, "..");

/** The blocks of the manual's page that are in one language. */
export function samples(language: "ts" | "html"): string[] {
  const page = readFileSync(join(SDK, "../../docs/typescript.md"), "utf8");
  return Array.from(
    page.matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "gms")),
    ([, text = ""]) => text,
  );
}
