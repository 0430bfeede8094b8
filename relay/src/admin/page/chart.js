// A line chart of the last minutes, which shows the values under the pointer.

import { html, show, svg } from "./dom.js";
import { span } from "./format.js";

const HEIGHT = 100;
const TONES = ["first", "second"];

/**
 * The lowest round number that is at least `most`, and whose half is whole.
 * @param {number} most
 */
function ceiling(most) {
  const power = 10 ** Math.floor(Math.log10(Math.max(most, 1)));
  const steps = power === 1 ? [2, 4, 6, 8, 10] : [1, 1.2, 1.6, 2, 3, 4, 6, 8, 10];
  return power * (steps.find((step) => step * power >= most) ?? 10);
}

export class Chart {
  element = html("section", { class: "card chart" });
  /** @type {number[]} */
  #times = [];
  /** @type {[label: string, values: number[]][]} */
  #lines = [];
  /** @type {number | undefined} How far across the plot the pointer is, from 0 to 1. */
  #pointer;

  /**
   * @param {string} title
   * @param {(value: number) => string} format
   */
  constructor(title, format) {
    this.title = title;
    this.format = format;
    this.element.addEventListener("pointermove", ({ target, clientX }) => {
      const plot = target instanceof SVGSVGElement ? target.getBoundingClientRect() : undefined;
      this.#point(plot && (clientX - plot.left) / plot.width);
    });
    this.element.addEventListener("pointerleave", () => this.#point(undefined));
  }

  /**
   * @param {number[]} times In seconds, the oldest first.
   * @param {[label: string, values: number[]][]} lines
   */
  update(times, lines) {
    [this.#times, this.#lines] = [times, lines];
    this.#draw();
  }

  /** @param {number | undefined} pointer */
  #point(pointer) {
    this.#pointer = pointer;
    this.#draw();
  }

  #draw() {
    const [times, pointer] = [this.#times, this.#pointer];
    const now = times.at(-1) ?? 0;
    // One unit across is a second. A young relay's chart covers a minute, and grows to five.
    const width = 60 * Math.max(1, Math.round(times.length / 60 + 0.49));
    const xs = times.map((time) => Math.max(0, width - (now - time)));
    const top = ceiling(Math.max(0, ...this.#lines.flatMap(([, values]) => values)));
    const shown = xs.findLastIndex((x) => pointer === undefined || x <= pointer * width + 0.5);

    const legend = this.#lines.map(([label, values], index) =>
      html("span", { class: TONES[index] }, `● ${label} `, html("b", {}, shown < 0 ? "–" : this.format(values[shown]))),
    );
    const paths = this.#lines.flatMap(([, values], index) => {
      if (values.length === 0) return [];
      const line = `M${values.map((value, at) => `${xs[at]} ${(HEIGHT * (1 - value / top)).toFixed(1)}`).join("L")}`;
      const area = svg("path", { class: `area ${TONES[index]}`, d: `${line}V${HEIGHT}H${xs[0]}Z` });
      return [svg("path", { class: TONES[index], d: line }), area];
    });
    const grid = svg("path", { class: "grid", d: [0, HEIGHT / 2, HEIGHT].map((y) => `M0 ${y}H${width}`).join("") });
    const isPointing = pointer !== undefined && shown >= 0;
    const cursor = svg("path", { class: "cursor", d: isPointing ? `M${xs[shown]} 0V${HEIGHT}` : "M0 0" });
    const plot = { viewBox: `0 0 ${width} ${HEIGHT}`, preserveAspectRatio: "none", role: "img", "aria-label": this.title };
    /** @type {(style: string, texts: string[]) => HTMLElement} */
    const labels = (style, texts) => html("div", { class: style }, ...texts.map((text) => html("span", {}, text)));
    show(this.element, [
      html("h2", {}, this.title),
      html("div", { class: "legend" }, ...legend),
      labels("scale", [top, top / 2, 0].map(this.format)),
      svg("svg", plot, grid, ...paths.reverse(), cursor),
      labels("times", [`${span(width)} ago`, isPointing ? `at ${span(now - times[shown])} ago` : "", "now"]),
    ]);
  }
}
