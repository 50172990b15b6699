// Everything that is asked of the server about some work.

import { get, post } from "./api.js";
import { mask } from "./brush.js";
import { held } from "./storage.js";
import { currentLesson, optionsOf, ownModel, pictureKey, visible } from "./work.js";

const LESSONS_KEPT = 24;
const lessons = new Map(); // By all that they depend on, so that Undo asks for nothing.
const samples = new Map();

export async function fileOf({ origin, id, name }, signal) {
  if (origin !== "sample") return held(id);
  if (!samples.has(id)) samples.set(id, new File([(await get(`samples/${id}`, signal)).blob], name));
  return samples.get(id);
}

export async function fetchModels(signal) {
  return JSON.parse(await (await get("models", signal)).blob.text()).models;
}

export async function fetchPicture(wanted, signal) {
  const { blob, headers } = await post("preview", { file: await fileOf(wanted, signal), page: wanted.page }, signal);
  const { src, naturalWidth: width, naturalHeight: height } = await decoded(blob);
  return { picture: { ...wanted, pages: Number(headers.get("X-Pages")), width, height }, src };
}

/** All that a model depends on, as plain data. */
export function recipe(work, model = currentLesson(work) ?? ownModel(work) ?? work.model) {
  if (!model.parent) return model.id ?? model;
  const parent = recipe(work, ownModel(work, model.parent) ?? model.parent);
  return [parent, pictureKey(model.picture), visible(model.strokes).map(({ id }) => id), optionsOf(work)];
}

/** What a request sends as the model, a name or a file, and the warnings of the lesson that gave it. */
export async function fetchModel(work, signal, model = currentLesson(work) ?? ownModel(work) ?? work.model) {
  if (!model.parent) return { field: model.id ? await held(model.id) : model, warnings: [] };
  const key = JSON.stringify(recipe(work, model));
  const lesson = lessons.get(key) ?? (await learn(work, signal, model));
  lessons.delete(key);
  lessons.set(key, lesson);
  if (lessons.size > LESSONS_KEPT + work.models.length) lessons.delete(lessons.keys().next().value);
  return lesson;
}

async function learn(work, signal, { parent, picture, strokes }) {
  const { field } = await fetchModel(work, signal, ownModel(work, parent) ?? parent);
  const [keep, drop] = await Promise.all(["keep", "drop"].map((tool) => mask(visible(strokes), tool, picture)));
  const fields = { ...optionsOf(work), file: await fileOf(picture, signal), page: picture.page, model: field };
  try {
    const { blob, headers } = await post("teach", { ...fields, keep, drop, mask_polarity: "light" }, signal);
    return { field: new File([blob], "the lesson"), warnings: JSON.parse(headers.get("X-Warnings")) };
  } catch (error) {
    // Strokes that teach nothing leave the model as it was.
    if (error.status === 422 && /^(no mark|there are no marks)/.test(error.message)) {
      return { field, warnings: [error.message] };
    }
    throw error;
  }
}

export async function ask(path, work, more, signal) {
  const { field, warnings } = await fetchModel(work, signal);
  const fields = { ...optionsOf(work), file: await fileOf(work.picture, signal), page: work.picture.page, ...more };
  const reply = await post(path, { ...fields, model: field }, signal);
  return { ...reply, warnings: currentLesson(work) ? warnings : [], isUntaught: typeof field === "string" };
}

export async function fetchEdges(work, signal) {
  const format = work.view === "ink" ? "ink" : "png";
  const { blob, headers, ...lesson } = await ask("detect", work, { format }, signal);
  const milliseconds = Number(headers.get("Server-Timing")?.match(/total;dur=([\d.]+)/)?.[1]);
  return { ...lesson, src: (await decoded(blob)).src, milliseconds };
}

export async function fetchComparison(work, signal) {
  const { blob, headers, ...lesson } = await ask("compare", work, { format: "json", pictures: true }, signal);
  return { ...lesson, methods: JSON.parse(await blob.text()).images[0] };
}

/** An image that is decoded already, so that showing it cannot flicker or come late. */
async function decoded(blob) {
  const image = Object.assign(new Image(), { src: URL.createObjectURL(blob) });
  await image.decode().catch(() => {
    throw new Error("This browser cannot show so large an image. The command line can work on it.");
  });
  return image;
}
