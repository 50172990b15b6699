// The list of models: the server's by name, and those that this page holds as files.

import { get, post } from "./api.js";
import { mask } from "./brush.js";

export class Models {
  #models = [];

  constructor(select) {
    this.select = select;
  }

  /** `field` is what a request sends, and `path` what the command line needs. */
  get chosen() {
    return this.#models[this.select.selectedIndex];
  }

  async load() {
    if (this.#models.length) return;
    const { models } = await (await get("models")).json();
    for (const { name, description, built_in } of this.#models.length ? [] : models) {
      this.#add(name, { field: name, path: built_in ? name : `${name}.npz`, description, onServer: !built_in });
    }
    this.select.value = this.select.dataset.default;
  }

  addFile(file, description) {
    this.#add(file.name, { field: file, path: file.name, description });
  }

  /** A name for the next taught model that no model in the list has. */
  freeName() {
    for (let number = 1; ; number++) {
      const name = number > 1 ? `taught-${number}.npz` : "taught.npz";
      if (!this.#models.some(({ path }) => path === name)) return name;
    }
  }

  #add(label, model) {
    this.#models.push(model);
    this.select.add(new Option(label, label, false, true));
  }
}

/** The model that these strokes teach. Each lesson stays with its last stroke, so that undo asks for nothing. */
export function lesson({ image, model, strokes, options, taughtName }) {
  const last = strokes.at(-1);
  last.lessons ??= new Map();
  if (!last.lessons.has(model)) {
    const learning = (async () => {
      const [keep, drop] = await Promise.all(["keep", "drop"].map((tool) => mask(strokes, tool, image)));
      const reply = await post("teach", { ...options, file: image.file, page: image.page, model: model.field, keep, drop });
      const warnings = JSON.parse(reply.headers.get("X-Warnings"));
      return { file: new File([await reply.blob()], taughtName), warnings };
    })();
    last.lessons.set(model, learning);
    learning.catch((error) => {
      error.ofMarks = error.status === 422;
      last.lessons.delete(model);
    });
  }
  return last.lessons.get(model);
}
