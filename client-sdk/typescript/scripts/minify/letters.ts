// Chooses the letters of short names so that the code repeats itself, which is what gzip gains from.
//
// A minifier hands letters out in order. This searches, by simulated annealing, for those that leave
// the fewest rare runs of characters in the text.

import { seededRandom } from "./random.ts";

/** The letters that minified code has most of come first. */
const LETTERS = "teisrnoahlcudfpmgybvwkjxqzASMOTPRCIUEBDLNFGHWVJKQXYZ_$";

/** A name of two letters starts with a capital, and so is no keyword. */
const CAPITALS = LETTERS.replace(/[^A-Z]/g, "");
const SECOND_LETTERS = 16;

const RUN_LENGTHS = [4, 7];
const HASH_BITS = 20;

/** What a rare letter and a second letter cost, where a run that occurs nowhere else costs 1. */
const RARITY_COST = 0.4;
const SECOND_LETTER_COST = 1.5;

/** What a run costs that the text has this many times already. */
const NOVELTY = Float64Array.from({ length: 64 }, (_, count) => 1 / (count + 1));

const TRIES_FOR_EACH_NAME = 600;
const FIRST_TEMPERATURE = 2.5;

/** Something in the code that needs a name. */
export class Name {
  /** Its place among all short names. */
  number = -1;
  /** Where the text has it. */
  readonly places: number[] = [];
  readonly rivals: Name[] = [];

  get letters(): string {
    const beyond = this.number - LETTERS.length;
    if (beyond < 0) return LETTERS.charAt(this.number);
    const round = Math.floor(beyond / SECOND_LETTERS);
    const suffix = Math.floor(round / CAPITALS.length) || "";
    return `${CAPITALS.charAt(round % CAPITALS.length)}${LETTERS.charAt(beyond % SECOND_LETTERS)}${suffix}`;
  }

  differFrom(others: Name[]): void {
    for (const other of others) {
      if (other === this || this.rivals.includes(other)) continue;
      this.rivals.push(other);
      other.rivals.push(this);
    }
  }
}

/** Counts, by their hashes, the runs of one length in a text that starts as zeros. */
class Runs {
  readonly #factors: Int32Array;
  /** That of the run which ends at each place. */
  readonly #hashes: Int32Array;
  readonly #counts = new Int32Array(2 ** HASH_BITS);

  constructor(length: number, textLength: number, random: () => number) {
    this.#factors = Int32Array.from({ length }, () => (random() * 2 ** 32) | 1);
    this.#hashes = new Int32Array(textLength + length);
    this.#counts[0] = this.#hashes.length;
  }

  /** Adds `change` to a character's code, and returns how much more the runs now cost. */
  add(place: number, change: number): number {
    const counts = this.#counts;
    let more = 0;
    for (let offset = 0; offset < this.#factors.length; offset++) {
      const before = this.#hashes[place + offset] ?? 0;
      const after = (before + Math.imul(change, this.#factors[offset] ?? 0)) | 0;
      const from = before >>> (32 - HASH_BITS);
      const to = after >>> (32 - HASH_BITS);
      this.#hashes[place + offset] = after;
      const others = (counts[from] ?? 0) - 1;
      counts[from] = others;
      const known = counts[to] ?? 0;
      counts[to] = known + 1;
      more += (NOVELTY[Math.min(known, 63)] ?? 0) - (NOVELTY[Math.min(others, 63)] ?? 0);
    }
    return more;
  }
}

/** A name counts as one character, however many letters it has. */
function codeOf(number: number): number {
  if (number < 0) return 0;
  return number < LETTERS.length ? LETTERS.charCodeAt(number) : 256 + number;
}

function costOf(number: number): number {
  if (number >= LETTERS.length) return costOf(LETTERS.length - 1) + SECOND_LETTER_COST;
  return RARITY_COST * Math.log2(number + 2);
}

/** Sets the letters of each name in a text of characters and names. */
export function chooseLetters(text: (string | Name)[]): void {
  const random = seededRandom();
  const allRuns = RUN_LENGTHS.map((length) => new Runs(length, text.length, random));
  for (const [place, part] of text.entries()) {
    if (part instanceof Name) part.places.push(place);
    else for (const runs of allRuns) runs.add(place, part.charCodeAt(0));
  }

  /** Returns how much more the text now costs. */
  const rename = (name: Name, number: number) => {
    const change = codeOf(number) - codeOf(name.number);
    let cost = (costOf(number) - costOf(name.number)) * name.places.length;
    for (const runs of allRuns) for (const place of name.places) cost += runs.add(place, change);
    name.number = number;
    return cost;
  };

  const names = [...new Set(text.filter((part) => part instanceof Name))];
  const urgency = ({ places, rivals }: Name) => places.length / (rivals.length + 5);
  for (const name of names.toSorted((a, b) => urgency(b) - urgency(a))) {
    let number = 0;
    while (name.rivals.some((rival) => rival.number === number)) number++;
    rename(name, number);
  }

  for (let left = TRIES_FOR_EACH_NAME; left > 0; left--) {
    const temperature = (FIRST_TEMPERATURE * left) / TRIES_FOR_EACH_NAME;
    for (const name of names) {
      const old = name.number;
      const choices = Math.min(name.rivals.length + 4, old < LETTERS.length ? 60 : 220);
      const wanted = Math.floor(random() ** 2 * choices);
      if (wanted === old) continue;
      // Whoever has the wanted letters takes the old ones, if that is allowed.
      const holders = name.rivals.filter((rival) => rival.number === wanted);
      const objects = (holder: Name) =>
        holder.rivals.some((rival) => rival.number === old && rival !== name);
      if (holders.length > 3 || holders.some(objects)) continue;
      const cost = holders.reduce((sum, it) => sum + rename(it, old), rename(name, wanted));
      if (cost <= -temperature * Math.log(random())) continue;
      rename(name, old);
      for (const holder of holders) rename(holder, wanted);
    }
  }
}
