// Turns events into changes of the state. Each change draws the page, saves the work and asks what is missing.

import { useToken, watchDelays } from "./api.js";
import { Brush } from "./brush.js";
import { isOfOnePage, resultName } from "./command.js";
import { $, all, draw } from "./draw.js";
import { follow } from "./follow.js";
import { ask, fetchComparison, fetchEdges, fetchModel, fetchModels, fetchPicture, fileOf } from "./results.js";
import { firstState, openingKey, OUTPUTS, resultKey } from "./state.js";
import { forgetFiles, hold, savedWork, saveWork } from "./storage.js";
import { clamp, Viewer } from "./viewer.js";
import * as Work from "./work.js";

const on = (target, kind, listener) => target.addEventListener(kind, listener);
const sample = (name) => ({ origin: "sample", id: name, name, page: 0 });
const FIRST_SAMPLE = sample(all("[data-sample]")[0].dataset.sample);

const viewer = new Viewer($("stage"), $("main-pane"), $("divider"), (zoom) => {
  $("zoom").textContent = `${Math.round(100 * zoom)}%`;
});
const brush = new Brush(viewer, { marks: $("wet"), nib: $("nib"), size: $("brush") }, (stroke) => {
  edit({ strokes: [...state.work.strokes, stroke] });
});

const restored = { ...Work.freshWork(document.body.dataset), ...savedWork() };
let state = firstState(restored, restored.picture ?? FIRST_SAMPLE);

function change(changes) {
  const before = state;
  state = { ...state, ...changes };
  draw(state);
  for (const name of ["preview", "result"]) {
    if (before[name]?.src !== state[name]?.src) URL.revokeObjectURL(before[name]?.src);
  }
  if (state.work !== before.work) save();
  followOpening(state);
  followResult(state);
}

/** Something that the user did. It ends the message about what they did before, unless that asks for the token. */
function act(changes) {
  change({ notice: state.notice?.error?.status === 401 ? state.notice : null, ...changes });
}

function edit(changes) {
  act({ work: { ...state.work, ...changes } });
}

/** Do something that takes time. If it fails, Try again does it again. */
function attempt(action) {
  action().catch((error) => change({ notice: { error, again: () => attempt(action) } }));
}

async function save() {
  const isSaved = await saveWork(state.work, Work.fileIds(state.work)).then(
    () => true,
    () => false,
  );
  if (isSaved !== state.isSaved) change({ isSaved });
}

// Asking the server

const followOpening = follow(
  openingKey,
  async ({ opening, catalogue }, signal) => ({
    catalogue: catalogue ?? (await fetchModels(signal)),
    ...(await fetchPicture(opening, signal)),
  }),
  ({ error, catalogue, picture, src }, isCurrent) => {
    if (!isCurrent) return URL.revokeObjectURL(src);
    const { opening } = state;
    if (error) return change({ opening: null, notice: { error, name: opening.name, again: () => act({ opening }) } });
    brush.lift();
    const preview = { of: Work.pictureKey(picture), src };
    change({ opening: null, catalogue, preview, work: Work.withPicture(state.work, picture) });
    viewer.show(picture.width, picture.height);
    brush.reset();
  },
);

const followResult = follow(
  resultKey,
  async ({ work }, signal) => ({
    of: Work.pictureKey(work.picture),
    ...(await (work.view === "compare" ? fetchComparison : fetchEdges)(work, signal)),
  }),
  (result, isCurrent) => (isCurrent || !result.error) && change({ result }),
);

function tryAgain(changes) {
  const again = state.notice?.again;
  change({ ...changes, notice: null, attempt: state.attempt + 1 });
  again?.();
}

watchDelays((delay) => change({ delay }));
on($("retry"), "click", () => tryAgain());
on($("sign-in"), "submit", (event) => {
  event.preventDefault();
  useToken($("token").value);
  tryAgain({ hasToken: true });
});

// Choosing an image

let chosenLast = null; // A large file may still be being read when the next image is chosen.

function open(picture) {
  chosenLast = picture;
  act({ opening: picture });
}

function openFile(file, origin = "file") {
  if (!file) return;
  chosenLast = file;
  attempt(async () => {
    const id = await hold(file);
    if (chosenLast === file) open({ origin, id, name: file.name, page: 0 });
  });
}

for (const button of all("[data-sample]")) on(button, "click", () => open(sample(button.dataset.sample)));
on($("file"), "change", ({ target }) => {
  openFile(target.files[0]);
  target.value = "";
});
on($("page"), "input", ({ target }) => (target.dataset.typing = "yes"));
on($("page"), "change", ({ target }) => {
  const picture = state.opening ?? state.work.picture;
  delete target.dataset.typing;
  open({ ...picture, page: clamp(Math.round(target.valueAsNumber) || 1, 1, picture.pages) - 1 });
});
on($("page"), "blur", ({ target }) => {
  delete target.dataset.typing;
  draw(state);
});
on(document, "paste", ({ clipboardData: { files } }) => {
  if (!files[0]) return;
  // Browsers call every pasted image the same, and the command needs it as a file of its own.
  const name = `pasted-${Date.now().toString(36)}${files[0].name.match(/\.\w+$/)?.[0] ?? ".png"}`;
  openFile(new File([files[0]], name), "paste");
});
on(document, "dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
});
on(document, "dragleave", () => document.body.classList.remove("dragging"));
on(document, "drop", (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  const [file] = event.dataTransfer.files;
  if (file?.name.endsWith(".npz")) openModel(file);
  else if (file) openFile(file);
  else act({ notice: { error: new Error("That is not a file. Save the image first, then drop it here.") } });
});

// Settings, views and teaching

function openModel(file) {
  attempt(async () => {
    const id = await hold(file);
    edit(Work.withModelFile(state.work, file.name, id));
  });
}

on($("model"), "input", ({ target }) => {
  const work = { ...state.work, model: target.value };
  edit(work.view === "ink" && Work.cannotGive(work, OUTPUTS.ink, state.catalogue) ? { ...work, view: "split" } : work);
});
on($("model-file"), "change", ({ target }) => {
  if (target.files[0]) openModel(target.files[0]);
  target.value = "";
});
for (const name of ["sensitivity", "brush"]) on($(name), "input", ({ target }) => edit({ [name]: target.valueAsNumber }));
on($("scale"), "input", ({ target }) => edit({ scale: target.valueAsNumber, isAutomatic: false }));
on($("auto-scale"), "input", ({ target }) => edit({ isAutomatic: target.checked }));
for (const radio of all("[type=radio]")) {
  on(radio, "change", () => {
    const work = (radio.name === "tool" ? Work.withTool : Work.withView)(state.work, radio.value);
    edit(work.view === "ink" ? Work.suitedTo(work, OUTPUTS.ink, state.catalogue) : work);
  });
}
on($("pixel-size"), "input", ({ target }) => edit({ pixelSize: target.value ? target.valueAsNumber : null }));
on($("zoom-in"), "click", () => viewer.step(1));
on($("zoom-out"), "click", () => viewer.step(-1));
on($("fit"), "click", () => viewer.fit());
on($("undo"), "click", () => edit({ strokes: state.work.strokes.slice(0, -1) }));
on($("clear"), "click", () => edit({ strokes: [...state.work.strokes, Work.CLEAR] }));
on(document, "keydown", (event) => {
  const isUndo = (event.ctrlKey || event.metaKey) && !event.shiftKey && event.key === "z";
  if (isUndo && !event.target.matches("#token, #page, #pixel-size")) $("undo").click();
});
on($("forget"), "click", () => {
  if (Work.hasLessons(state.work) && !confirm("Forget your images, strokes and lessons in this browser?")) return;
  act({ work: Work.freshWork(document.body.dataset), opening: FIRST_SAMPLE });
  attempt(forgetFiles);
});
on(window, "beforeunload", (event) => !state.isSaved && Work.hasLessons(state.work) && event.preventDefault());
// After Back, a browser may put old values into the controls.
on(window, "pageshow", () => setTimeout(() => draw(state)));

// Taking results away

function download(blob, name) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

function saveResult(key) {
  const output = OUTPUTS[Work.outputKey(state.work, key)];
  edit({ ...Work.suitedTo(state.work, output, state.catalogue), output: key });
  const { work } = state;
  const { format, extension } = output;
  const page = isOfOnePage(work.picture, output) ? work.picture.page : null;
  attempt(async () => {
    const { blob } = await ask("detect", work, { format, extension, page, ...Work.outputOptions(work, output) });
    download(blob, resultName(work.picture, output));
  });
}

async function saveModel() {
  const { work } = state;
  const { field } = await fetchModel(work);
  if (!(field instanceof File)) throw new Error("Nothing has been learned yet. Brush over some edges first.");
  download(field, (Work.currentLesson(work) ?? Work.ownModel(work)).name);
}

const downloadedPictures = new Set();

async function copyCommand() {
  const { picture } = state.work;
  getSelection().selectAllChildren($("command"));
  const isCopied = await navigator.clipboard?.writeText($("command").textContent).then(
    () => true,
    () => false,
  );
  const selected = "The command is selected: press Ctrl+C. This browser lets a page copy only over HTTPS.";
  act({ notice: { text: isCopied ? "The command is copied." : selected } });
  if (picture.origin === "paste" && !downloadedPictures.has(picture.id)) {
    download(await fileOf(picture), picture.name);
    downloadedPictures.add(picture.id);
  }
}

for (const button of all("[data-output]")) on(button, "click", () => saveResult(button.dataset.output));
on($("more"), "change", ({ target }) => target.value && saveResult(target.value));
on($("save-model"), "click", () => attempt(saveModel));
on($("copy"), "click", () => attempt(copyCommand));

change({});
