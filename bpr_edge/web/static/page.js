// Ties the controls to the service.

import { get, post, useToken } from "./api.js";
import { Brush } from "./brush.js";
import { commandLine, resultName } from "./command.js";
import { latest } from "./latest.js";
import { lesson, Models } from "./models.js";
import { clamp, Viewer } from "./viewer.js";

const $ = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const on = (target, kind, listener) => target.addEventListener(kind, listener);

const stage = $("stage");
const models = new Models($("model"));
const viewer = new Viewer(stage, $("main-pane"), $("divider"), (zoom) => {
  $("zoom").textContent = `${Math.round(100 * zoom)}%`;
});
const brush = new Brush(viewer, { marks: $("strokes"), nib: $("nib"), size: $("brush") }, refresh);

let image = null; // The one on the screen: {file, path, page, pages, width, height}.
let extension = "png"; // Of the last download, which the command follows.
let afterSignIn = refresh;

// Asking and showing

const busy = new Set();
const showImage = latest({ onError: showError, onBusy: (isBusy) => showBusy("image", isBusy) });
const showResult = latest({
  onError(error) {
    // Edges made with other settings must not pass for the answer to these. After useless marks they are a guide.
    if (!error.ofMarks) clearResults();
    showError(error);
  },
  onBusy: (isBusy) => showBusy("result", isBusy),
});

function showBusy(name, isBusy) {
  busy[isBusy ? "add" : "delete"](name);
  stage.setAttribute("aria-busy", busy.size > 0);
}

function showError(error) {
  const askedBefore = $("token").value !== "";
  $("sign-in").hidden = error.status !== 401;
  if (error.status === 401) $("token").focus();
  $("error").textContent = error.status !== 401 ? error.message : askedBefore ? "That token is not right." : "";
}

/** Everything that a result depends on, as it is now. */
function wish() {
  const scale = $("auto-scale").checked ? null : $("scale").value;
  const options = { sensitivity: $("sensitivity").value, scale };
  return { image, model: models.chosen, strokes: brush.strokes, options, taughtName: models.freeName() };
}

async function ask(path, wished, more) {
  const taught = wished.strokes.length ? await lesson(wished) : null;
  const { file, page } = wished.image;
  return post(path, { ...wished.options, ...more, file, page, model: taught?.file ?? wished.model.field });
}

/** An image that is decoded already, so that showing it cannot flicker or come late. */
async function decoded(blob) {
  const shown = Object.assign(new Image(), { src: URL.createObjectURL(blob) });
  await shown.decode().catch(() => {
    throw new Error("This browser cannot show so large an image. The command line can work on it.");
  });
  return shown;
}

function put(element, shown) {
  URL.revokeObjectURL(element.src);
  if (shown) element.src = shown.src;
  else element.removeAttribute("src");
}

function clearResults() {
  for (const element of all(".edges img")) put(element, null);
  for (const element of all(".time, .settings")) element.textContent = "";
}

function openImage(fetchFile, path, page = 0) {
  afterSignIn = () => openImage(fetchFile, path, page);
  showImage(async () => {
    const [file] = await Promise.all([fetchFile(), models.load()]);
    const reply = await post("preview", { file, page });
    const shown = await decoded(await reply.blob());
    const taught = brush.strokes.length ? await lesson(wish()).catch(() => null) : null;
    return () => {
      if (taught) models.addFile(taught.file, `Taught on ${image.file.name}. More strokes add to it.`);
      const { naturalWidth: width, naturalHeight: height } = shown;
      image = { file, path, page, pages: Number(reply.headers.get("X-Pages")), width, height };
      afterSignIn = refresh;
      put($("before"), shown);
      clearResults();
      delete stage.dataset.empty;
      viewer.show(width, height);
      brush.reset();
      $("paging").hidden = image.pages === 1;
      $("page-count").textContent = $("page").max = image.pages;
      $("page").value = page + 1;
      for (const button of all("[data-sample]")) {
        button.setAttribute("aria-pressed", path === `samples/${button.dataset.sample}`);
      }
      refresh();
    };
  });
}

function refresh() {
  showControls();
  if (!image) return;
  $("error").textContent = $("note").textContent = "";
  const wished = wish();
  const fetchView = stage.dataset.view === "compare" ? fetchComparison : fetchEdges;
  showResult(async () => {
    const { warnings } = wished.strokes.length ? await lesson(wished) : { warnings: [] };
    const show = await fetchView(wished);
    return () => {
      if (wished.image !== image) return;
      show();
      $("note").textContent = warnings.join("; ");
    };
  });
}

async function fetchEdges(wished) {
  const reply = await ask("detect", wished, { format: "png" });
  const shown = await decoded(await reply.blob());
  const milliseconds = Number(reply.headers.get("Server-Timing")?.match(/total;dur=([\d.]+)/)?.[1]);
  return () => {
    put($("after"), shown);
    showFacts(milliseconds ? `${milliseconds.toFixed(0)} ms on the server` : null);
  };
}

async function fetchComparison(wished) {
  const [found] = (await (await ask("compare", wished, { format: "json", pictures: true })).json()).images;
  return () => {
    for (const pane of all("[data-method]")) {
      const { png, milliseconds, settings } = found[pane.dataset.method];
      put(pane.querySelector("img"), { src: `data:image/png;base64,${png}` });
      pane.querySelector(".time").textContent = `${milliseconds.toFixed(milliseconds < 10 ? 2 : 0)} ms`;
      pane.querySelector(".settings").textContent = settings;
    }
    showFacts("Sobel and Canny are timed on grey, with thresholds already chosen");
  };
}

function showFacts(last) {
  $("facts").textContent = [image.file.name, `${image.width} × ${image.height}`, last].filter(Boolean).join(" · ");
}

function showControls() {
  const { model, strokes, options, taughtName } = wish();
  $("sensitivity-value").textContent = Number(options.sensitivity).toFixed(2);
  $("scale-value").textContent = options.scale ? `${options.scale} px` : "";
  $("scale").classList.toggle("automatic", !options.scale);
  $("about-model").textContent = model?.description ?? "";
  $("keys").textContent =
    stage.dataset.tool === "move"
      ? "Drag or arrow keys to pan · wheel, + or − to zoom · 0 to fit"
      : "Drag to brush, or arrow keys with Space to start and stop · Ctrl+Z to undo";
  $("undo").disabled = $("clear").disabled = !strokes.length;
  $("save-png").disabled = $("save-svg").disabled = $("copy").disabled = !image;
  const modelIsFile = strokes.length > 0 || model?.field instanceof File;
  $("save-model").disabled = !modelIsFile;
  if (!image) return;
  const path = strokes.length ? taughtName : model.path;
  const flags = {
    model: path === $("model").dataset.default ? null : path,
    sensitivity: options.sensitivity === $("sensitivity").defaultValue ? null : options.sensitivity,
    scale: options.scale,
  };
  $("command").textContent = commandLine(image, flags, extension);
  $("about-command").textContent = modelIsFile
    ? `Run it beside ${path}. Give it a folder for a batch.`
    : model.onServer
      ? `Put the path of the server's model file in place of ${path}.`
      : "";
}

// Choosing an image

function openFile(file) {
  // A copy, since a browser will not read the original again once it has changed on disk.
  const copy = async () => new File([await file.arrayBuffer()], file.name);
  if (file) openImage(copy, file.name);
}

function openSample(name) {
  const path = `samples/${name}`;
  openImage(async () => new File([await (await get(path)).blob()], name), path);
}

for (const button of all("[data-sample]")) on(button, "click", () => openSample(button.dataset.sample));
on($("file"), "change", ({ target }) => {
  openFile(target.files[0]);
  target.value = "";
});
on($("page"), "change", ({ target }) => {
  const { file, path, pages } = image;
  openImage(async () => file, path, clamp(Math.round(target.valueAsNumber) || 1, 1, pages) - 1);
});
on(document, "paste", (event) => openFile(event.clipboardData.files[0]));
on(document, "dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
});
on(document, "dragleave", () => document.body.classList.remove("dragging"));
on(document, "drop", (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  const [file] = event.dataTransfer.files;
  if (file) openFile(file);
  else showError(new Error("That is not a file. Save the image first, then drop it here."));
});

// Settings, views and teaching

on($("scale"), "input", () => ($("auto-scale").checked = false));
for (const id of ["model", "sensitivity", "scale", "auto-scale"]) on($(id), "input", refresh);
on($("model-file"), "change", ({ target }) => {
  if (target.files[0]) models.addFile(target.files[0], "Your own model, sent with each request.");
  target.value = "";
  refresh();
});

function select(name, value) {
  document.querySelector(`[name="${name}"][value="${value}"]`).checked = true;
  stage.dataset[name] = value;
}

function choose(name, value) {
  const wasComparing = stage.dataset.view === "compare";
  select(name, value);
  // Brushing needs the image and its edges in one place.
  if (name === "tool" && value !== "move") select("view", "overlay");
  if (name === "view" && value !== "overlay") select("tool", "move");
  // The other views and the tools all show the same edges.
  if (wasComparing === (stage.dataset.view === "compare")) showControls();
  else refresh();
}

function undoTo(count) {
  brush.keepOnly(count);
  refresh();
}

for (const radio of all("[type=radio]")) on(radio, "change", () => choose(radio.name, radio.value));
on($("zoom-in"), "click", () => viewer.step(1));
on($("zoom-out"), "click", () => viewer.step(-1));
on($("fit"), "click", () => viewer.fit());
on($("undo"), "click", () => undoTo(-1));
on($("clear"), "click", () => undoTo(0));
on(document, "keydown", (event) => {
  const isUndo = (event.ctrlKey || event.metaKey) && !event.shiftKey && event.key === "z";
  if (isUndo && !event.target.matches("#token, #page")) $("undo").click();
});
on($("sign-in"), "submit", (event) => {
  event.preventDefault();
  useToken($("token").value);
  $("sign-in").hidden = true;
  afterSignIn();
});

// Taking results away

function download(blob, name) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

async function saveResult(format) {
  const wished = wish();
  extension = format;
  showControls();
  download(await (await ask("detect", wished, { format })).blob(), resultName(wished.image, format));
}

async function saveModel() {
  const wished = wish();
  const file = wished.strokes.length ? (await lesson(wished)).file : wished.model.field;
  download(file, file.name);
}

async function copyCommand() {
  getSelection().selectAllChildren($("command"));
  try {
    await navigator.clipboard.writeText($("command").textContent);
    $("note").textContent = "The command is copied.";
  } catch {
    $("note").textContent = "The command is selected: press Ctrl+C. This browser lets a page copy only over HTTPS.";
  }
}

on($("save-png"), "click", () => saveResult("png").catch(showError));
on($("save-svg"), "click", () => saveResult("svg").catch(showError));
on($("save-model"), "click", () => saveModel().catch(showError));
on($("copy"), "click", copyCommand);

// A reload may have restored the radio buttons.
for (const radio of all("[type=radio]:checked")) choose(radio.name, radio.value);
openSample(all("[data-sample]")[0].dataset.sample);
