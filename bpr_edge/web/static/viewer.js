// Zoom, pan and the before/after divider. All panes have one size, so one placement serves them all.

const MARGIN = 12;
const MOST_ZOOM = 32;
const MOST_FITTED_ZOOM = 4;
const ZOOM_STEP = 1.5;
const KEY_STEP = 40;
export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class Viewer {
  width = 1;
  height = 1;
  zoom = 1;
  centre = { x: 0.5, y: 0.5 }; // The point of the image that is in the middle of each pane.
  #fitted = true;
  #split = 50;
  #pointers = new Map();

  constructor(stage, pane, divider, onZoom) {
    Object.assign(this, { stage, pane, divider, onZoom });
    new ResizeObserver(() => (this.#fitted ? this.fit() : this.#place())).observe(pane);
    stage.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    stage.addEventListener("keydown", (event) => this.#key(event));
    stage.addEventListener("pointerdown", (event) => this.#press(event));
    stage.addEventListener("pointermove", (event) => this.#drag(event));
    stage.addEventListener("lostpointercapture", (event) => this.#pointers.delete(event.pointerId));
    divider.addEventListener("keydown", (event) => this.#dividerKey(event));
    divider.addEventListener("pointerdown", (event) => {
      event.stopPropagation();
      divider.setPointerCapture(event.pointerId);
    });
    divider.addEventListener("pointermove", (event) => {
      if (!divider.hasPointerCapture(event.pointerId)) return;
      this.#divide(50 + (100 * this.#fromMiddle(event).x) / pane.clientWidth);
    });
    this.#divide(this.#split);
  }

  show(width, height) {
    Object.assign(this, { width, height });
    this.fit();
  }

  fit() {
    this.zoom = this.#fittedZoom();
    this.centre = { x: this.width / 2, y: this.height / 2 };
    this.#fitted = true;
    this.#place();
  }

  step(direction) {
    this.#zoomBy(ZOOM_STEP ** direction, { x: 0, y: 0 });
  }

  /** The point of the image under a pointer. */
  at(event) {
    const { x, y } = this.#fromMiddle(event);
    return { x: this.centre.x + x / this.zoom, y: this.centre.y + y / this.zoom };
  }

  /** Pan just far enough to bring a point of the image into view. */
  reveal({ x, y }) {
    const across = (this.pane.clientWidth / 2 - MARGIN) / this.zoom;
    const down = (this.pane.clientHeight / 2 - MARGIN) / this.zoom;
    this.centre = { x: clamp(this.centre.x, x - across, x + across), y: clamp(this.centre.y, y - down, y + down) };
    this.#place();
  }

  #fittedZoom() {
    const { clientWidth, clientHeight } = this.pane;
    const room = (length) => Math.max(length - 2 * MARGIN, 1);
    return Math.min(room(clientWidth) / this.width, room(clientHeight) / this.height, MOST_FITTED_ZOOM);
  }

  #fromMiddle({ clientX, clientY }) {
    const panes = [...this.stage.querySelectorAll(".layer")].map((layer) => layer.getBoundingClientRect());
    const box = panes.findLast((box) => box.width && box.left <= clientX && box.top <= clientY) ?? panes[0];
    return { x: clientX - box.left - box.width / 2, y: clientY - box.top - box.height / 2 };
  }

  #zoomBy(factor, about) {
    const zoom = clamp(this.zoom * factor, this.#fittedZoom() / 2, MOST_ZOOM);
    const shift = zoom / this.zoom - 1;
    this.zoom = zoom;
    this.#pan(-about.x * shift, -about.y * shift);
  }

  #pan(right, down) {
    this.centre = {
      x: clamp(this.centre.x - right / this.zoom, 0, this.width),
      y: clamp(this.centre.y - down / this.zoom, 0, this.height),
    };
    this.#fitted = false;
    this.#place();
  }

  #place() {
    const { stage, pane, zoom, centre } = this;
    const lengths = {
      x: pane.clientWidth / 2 - centre.x * zoom,
      y: pane.clientHeight / 2 - centre.y * zoom,
      width: this.width * zoom,
      height: this.height * zoom,
    };
    for (const [name, length] of Object.entries(lengths)) stage.style.setProperty(`--${name}`, `${length}px`);
    // Shrinking averages a thin line with its black ground. This gives most of the light back.
    stage.style.setProperty("--gain", 1.25 * Math.max((zoom * devicePixelRatio) ** -0.7, 1));
    stage.classList.toggle("close", zoom >= 3);
    this.onZoom(zoom);
  }

  #divide(percent) {
    this.#split = clamp(percent, 0, 100);
    this.stage.style.setProperty("--split", `${this.#split}%`);
    this.divider.setAttribute("aria-valuenow", Math.round(this.#split));
  }

  #wheel(event) {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 16 : 1);
    // A pinch on a touchpad comes as small steps with Ctrl.
    this.#zoomBy(Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.002)), this.#fromMiddle(event));
  }

  #press(event) {
    this.stage.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, event);
  }

  #drag(event) {
    const last = this.#pointers.get(event.pointerId);
    if (!last) return;
    this.#pointers.set(event.pointerId, event);
    const other = [...this.#pointers.values()].find((pointer) => pointer !== event);
    const right = event.clientX - last.clientX;
    const down = event.clientY - last.clientY;
    if (other) {
      const apart = ({ clientX, clientY }) => Math.hypot(clientX - other.clientX, clientY - other.clientY) || 1;
      const between = { clientX: (event.clientX + other.clientX) / 2, clientY: (event.clientY + other.clientY) / 2 };
      this.#pan(right / 2, down / 2);
      this.#zoomBy(apart(event) / apart(last), this.#fromMiddle(between));
    } else if (this.stage.dataset.tool === "move" || event.buttons !== 1) {
      this.#pan(right, down);
    }
  }

  #key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const arrow = this.stage.dataset.tool === "move" && ARROWS[event.key];
    if (arrow) this.#pan(-KEY_STEP * arrow[0], -KEY_STEP * arrow[1]);
    else if (event.key === "+" || event.key === "=") this.step(1);
    else if (event.key === "-") this.step(-1);
    else if (event.key === "0") this.fit();
    else return;
    event.preventDefault();
  }

  #dividerKey(event) {
    const change = { ArrowLeft: -5, ArrowDown: -5, ArrowRight: 5, ArrowUp: 5, Home: -100, End: 100 }[event.key];
    if (!change) return;
    event.preventDefault();
    event.stopPropagation();
    this.#divide(this.#split + change);
  }
}
