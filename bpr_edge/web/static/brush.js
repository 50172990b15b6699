// Strokes of "keep" and "drop", by pointer or keyboard. They are kept in the image's own pixels.

import { ARROWS, clamp } from "./viewer.js";

const SVG = "http://www.w3.org/2000/svg";
const KEY_STEP = 12;

export class Brush {
  #drawing = null;
  #point = { x: 0, y: 0 };

  /** The stroke under way is drawn in `marks`. `onStroke` gets it when it ends. */
  constructor(viewer, { marks, nib, size }, onStroke) {
    Object.assign(this, { viewer, marks, nib, size, onStroke });
    const { stage } = viewer;
    // A stroke that the page is left in the middle of is not lost.
    addEventListener("pagehide", () => this.#end());
    stage.addEventListener("pointerdown", (event) => {
      this.#abandon(); // A second finger means a pinch.
      if (!this.#tool || !event.isPrimary || event.button) return;
      this.#move(viewer.at(event));
      this.#begin();
    });
    stage.addEventListener("pointermove", (event) => event.isPrimary && this.#move(viewer.at(event)));
    stage.addEventListener("pointerup", () => this.#end());
    stage.addEventListener("pointercancel", () => this.#abandon());
    stage.addEventListener("blur", () => this.#end());
    stage.addEventListener("keydown", (event) => this.#key(event));
    stage.addEventListener("focus", () => this.#move(this.#point));
  }

  /** End any stroke under way, before its image goes. */
  lift() {
    this.#end();
  }

  /** Start afresh on the image that the viewer shows. */
  reset() {
    this.#move(this.viewer.centre);
  }

  get #tool() {
    const { tool, empty } = this.viewer.stage.dataset;
    return tool === "move" || empty !== undefined ? null : tool;
  }

  get #width() {
    return Math.max(this.size.valueAsNumber / this.viewer.zoom, 1.5); // Any less could miss every pixel.
  }

  #begin() {
    this.#drawing = { id: Math.random(), tool: this.#tool, width: this.#width, points: [] };
    this.#move(this.#point);
    this.#move({ x: this.#point.x + 0.1, y: this.#point.y }); // A line of no length is not drawn.
  }

  #move(point) {
    this.#point = point;
    const nib = { class: this.#tool, cx: point.x, cy: point.y, r: this.#width / 2 };
    for (const [name, value] of Object.entries(nib)) this.nib.setAttribute(name, value);
    if (!this.#drawing) return;
    this.#drawing.points.push([point.x, point.y].map((length) => Math.round(10 * length) / 10));
    this.marks.replaceChildren(lineOf(this.#drawing));
  }

  #end() {
    const stroke = this.#drawing;
    this.#abandon();
    if (stroke) this.onStroke(stroke);
  }

  #abandon() {
    this.marks.replaceChildren();
    this.#drawing = null;
  }

  #key(event) {
    if (!this.#tool || event.ctrlKey || event.metaKey || event.altKey) return;
    const { viewer } = this;
    const arrow = ARROWS[event.key];
    if (arrow) {
      const step = (event.shiftKey ? 4 * KEY_STEP : KEY_STEP) / viewer.zoom;
      const { x, y } = this.#point;
      this.#move({ x: clamp(x + step * arrow[0], 0, viewer.width), y: clamp(y + step * arrow[1], 0, viewer.height) });
      viewer.reveal(this.#point);
    } else if (event.key === " " || event.key === "Enter") {
      if (!event.repeat) this.#drawing ? this.#end() : this.#begin();
    } else if (event.key === "Escape") {
      this.#abandon();
    } else {
      return;
    }
    event.preventDefault();
  }
}

export function shape(kind, attributes) {
  const element = document.createElementNS(SVG, kind);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

export const lineOf = ({ tool, width, points }) => shape("polyline", { class: tool, "stroke-width": width, points });

/** One tool's strokes as a PNG mask, or null if it has none. The other tool paints over them. */
export async function mask(strokes, tool, { width, height }) {
  if (!strokes.some((stroke) => stroke.tool === tool)) return null;
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const pen = Object.assign(canvas.getContext("2d"), { lineCap: "round", lineJoin: "round" });
  pen.fillRect(0, 0, width, height);
  for (const stroke of strokes) {
    Object.assign(pen, { lineWidth: stroke.width, strokeStyle: stroke.tool === tool ? "#fff" : "#000" });
    pen.beginPath();
    for (const [x, y] of stroke.points) pen.lineTo(x, y);
    pen.stroke();
  }
  const blob = await new Promise((done) => canvas.toBlob(done));
  if (!blob) throw new Error("This browser cannot paint on so large an image. Teach on a part of it.");
  return new File([blob], `${tool} marks`);
}
