// The user's work, as plain data that is never changed in place, and the changes that can be made to it.
//
// picture: {name, origin: "sample" | "file" | "paste", id, page, pages, width, height}
// strokes: those on the picture, in order. A Clear is one of them, so that it can be undone.
// models: the user's own. Each is a file, {label, name, id}, or a lesson, {label, name, parent, picture, strokes}.
// model: the label of the chosen one, or a name on the server.

export const CLEAR = { tool: "clear" };

export function freshWork(defaults) {
  return {
    picture: null,
    strokes: [],
    models: [],
    model: defaults.model,
    sensitivity: Number(defaults.sensitivity),
    scale: 1,
    isAutomatic: true,
    view: "split",
    tool: "move",
    brush: 22,
    output: "png",
    pixelSize: null,
  };
}

export const visible = (strokes) => strokes.slice(strokes.findLastIndex(({ tool }) => tool === "clear") + 1);

export const pictureKey = (picture) => picture && JSON.stringify([picture.origin, picture.id, picture.page]);

export const optionsOf = (work) => ({ sensitivity: work.sensitivity, scale: work.isAutomatic ? null : work.scale });

export const ownModel = (work, label = work.model) => work.models.find((model) => model.label === label);

export const hasLessons = (work) => visible(work.strokes).length > 0 || work.models.some(({ parent }) => parent);

/** The lesson that the strokes on the picture give, or null. */
export function currentLesson(work) {
  if (!visible(work.strokes).length) return null;
  const name = freeLabel(work, (number) => (number > 1 ? `taught-${number}.npz` : "taught.npz"));
  return { label: name, name, parent: work.model, picture: work.picture, strokes: work.strokes };
}

/** The ids of the files that the work needs. */
export function fileIds(work) {
  const pictures = [work, ...work.models].map(({ picture }) => picture?.origin !== "sample" && picture?.id);
  return [...pictures, ...work.models.map(({ id }) => id)].filter(Boolean);
}

/** The strokes on the last picture become a model. Going straight back to it gives them back as strokes. */
export function withPicture(work, picture) {
  if (pictureKey(picture) === pictureKey(work.picture)) return { ...work, picture };
  const lesson = currentLesson(work);
  if (lesson) return { ...work, picture, strokes: [], models: [...work.models, lesson], model: lesson.label };
  const last = ownModel(work);
  if (pictureKey(last?.picture) === pictureKey(picture) && !work.models.some(({ parent }) => parent === last.label)) {
    const models = work.models.filter((model) => model !== last);
    return { ...work, picture, strokes: last.strokes, models, model: last.parent };
  }
  return { ...work, picture, strokes: [] };
}

export function withModelFile(work, name, id) {
  const known = work.models.find((model) => model.id === id);
  if (known) return { ...work, model: known.label };
  // A name on the server has no extension, so this cannot hide one.
  const stem = name.endsWith(".npz") ? name : `${name} (file)`;
  const label = freeLabel(work, (number) => (number > 1 ? `${stem} (${number})` : stem));
  return { ...work, models: [...work.models, { label, name, id }], model: label };
}

/** Brushing needs the image and its edges in one place. */
export const withTool = (work, tool) => ({ ...work, tool, view: tool === "move" ? work.view : "overlay" });
export const withView = (work, view) => ({ ...work, view, tool: view === "overlay" ? work.tool : "move" });

/** The model from which the chosen one was taught. */
export function rootName(work, label = work.model) {
  const parent = ownModel(work, label)?.parent;
  return parent ? rootName(work, parent) : label;
}

/** Whether an output is meant for another model than the chosen one. Of a model file, only the server can tell. */
export const cannotGive = (work, { model }, catalogue) =>
  Boolean(model) && catalogue?.some(({ name, built_in }) => built_in && name === rootName(work) && name !== model);

/** The PNG is what the view shows. */
export const outputKey = (work, key = work.output) => (key === "png" && work.view === "ink" ? "ink" : key);

export const suitedTo = (work, output, catalogue) =>
  cannotGive(work, output, catalogue) ? { ...work, model: output.model } : work;

/** The options of a download besides the detector's. */
export const outputOptions = (work, { has_scale }) => ({ pixel_size: has_scale ? work.pixelSize : null });

function freeLabel(work, numbered) {
  for (let number = 1; ; number++) {
    if (!ownModel(work, numbered(number))) return numbered(number);
  }
}
