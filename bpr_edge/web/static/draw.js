// The view: every control, image and message, from the state alone.

import { lineOf, shape } from "./brush.js";
import { commandLine } from "./command.js";
import { answer, isBusy, isOnScreen, OUTPUTS } from "./state.js";
import { placesIn, worded } from "./words.js";
import { cannotGive, currentLesson, optionsOf, outputKey, outputOptions, ownModel, pictureKey, rootName, visible } from "./work.js";

export const $ = (id) => document.getElementById(id);
export const all = (selector) => [...document.querySelectorAll(selector)];

const drawnFrom = new WeakMap();

export function draw(state) {
  drawSource(state);
  drawSettings(state);
  drawStage(state);
  drawMessages(state);
  drawDownloads(state);
}

function text(element, value) {
  if (element.textContent !== value) element.textContent = value; // Or a screen reader would say it again.
}

/** Build an element's children again only if what they come from has changed. */
function children(element, source, build) {
  if (drawnFrom.get(element) === source) return;
  drawnFrom.set(element, source);
  element.replaceChildren(...build());
}

function image(element, src) {
  if (!src) element.removeAttribute("src");
  else if (element.src !== src) element.src = src;
}

function drawSource({ work, opening }) {
  const picture = opening ?? work.picture;
  for (const button of all("[data-sample]")) {
    button.setAttribute("aria-pressed", picture?.origin === "sample" && picture.id === button.dataset.sample);
  }
  $("paging").hidden = !(picture?.pages > 1);
  text($("page-count"), ($("page").max = `${picture?.pages ?? 1}`));
  if (!$("page").dataset.typing) $("page").value = (picture?.page ?? 0) + 1;
}

function drawSettings({ work, catalogue }) {
  const labels = [...(catalogue ?? []).map(({ name }) => name), ...work.models.map(({ label }) => label)];
  const listed = [...new Set([...labels, work.model])];
  children($("model"), JSON.stringify(listed), () => listed.map((label) => new Option(label, label)));
  $("model").value = work.model;
  const own = ownModel(work);
  const about = own?.parent
    ? `Taught on ${own.picture.name}. More strokes add to it.`
    : own
      ? "Your own model. At 0.50 and Automatic it uses the settings that it was taught with."
      : catalogue?.find(({ name }) => name === work.model)?.description;
  text($("about-model"), about ?? "");
  for (const name of ["sensitivity", "scale", "brush"]) $(name).value = work[name];
  $("auto-scale").checked = work.isAutomatic;
  $("scale").classList.toggle("automatic", work.isAutomatic);
  text($("sensitivity-value"), work.sensitivity.toFixed(2));
  text($("scale-value"), work.isAutomatic ? "" : `${work.scale} px`);
  for (const radio of all("[type=radio]")) radio.checked = work[radio.name] === radio.value;
  $("undo").disabled = !work.strokes.length;
  $("clear").disabled = !visible(work.strokes).length;
}

function drawStage(state) {
  const { picture, strokes, view, tool } = state.work;
  const stage = $("stage");
  Object.assign(stage.dataset, { view, tool });
  stage.toggleAttribute("data-empty", !isOnScreen(state));
  stage.classList.toggle("leaving", Boolean(state.opening));
  stage.setAttribute("aria-busy", isBusy(state));
  const moving = "Drag or arrow keys to pan · wheel, + or − to zoom · 0 to fit";
  const brushing = "Drag to brush, or arrow keys with Space to start and stop · Ctrl+Z to undo";
  text($("keys"), tool === "move" ? moving : brushing);
  image($("before"), state.preview?.src);
  $("marks").setAttribute("viewBox", `0 0 ${picture?.width ?? 1} ${picture?.height ?? 1}`);
  children($("strokes"), strokes, () => visible(strokes).map(lineOf));
  const warnings = answer(state)?.warnings;
  const r = Math.max(...visible(strokes).map(({ width }) => width));
  children($("rings"), warnings, () => placesIn(warnings ?? []).map(({ x, y }) => shape("circle", { cx: x, cy: y, r })));

  // While the next result is on its way, the last one for this picture stays, so that nothing flickers.
  const result = state.result?.of === pictureKey(picture) ? state.result : null;
  image($("after"), result?.src);
  for (const pane of all("[data-method]")) {
    const { png, milliseconds, settings } = result?.methods?.[pane.dataset.method] ?? {};
    image(pane.querySelector("img"), png && `data:image/png;base64,${png}`);
    text(pane.querySelector(".time"), png ? `${milliseconds.toFixed(milliseconds < 10 ? 2 : 0)} ms` : "");
    text(pane.querySelector(".settings"), settings ?? "");
  }
  const timing = result?.methods
    ? "Sobel and Canny are timed on grey, with thresholds already chosen"
    : result?.milliseconds && `${result.milliseconds.toFixed(0)} ms on the server`;
  const facts = isOnScreen(state) ? [picture.name, `${picture.width} × ${picture.height}`, timing] : [];
  text($("facts"), facts.filter(Boolean).join(" · "));
}

function drawMessages(state) {
  const { work, notice, delay, hasToken, isSaved } = state;
  const error = notice?.error ?? answer(state)?.error;
  const needsToken = error?.status === 401;
  const names = [notice?.name, work.picture?.name, ...work.models.map(({ name }) => name)];
  const wrongToken = hasToken ? "That token is not right." : "";
  text($("error"), needsToken ? wrongToken : error ? worded(error.message, names) : "");
  const isNewlyAsked = needsToken && $("sign-in").hidden;
  $("sign-in").hidden = !needsToken;
  if (isNewlyAsked) $("token").focus();
  const waiting = delay && (delay.preparing || "The server is slow to answer.");
  const warnings = answer(state)?.warnings?.map((warning) => worded(warning)).join(" ");
  const unsaved = !isSaved && "This browser cannot store your work. Download the taught model before you leave.";
  text($("note"), waiting || notice?.text || warnings || unsaved || "");
  $("retry").hidden = !(error?.mayPass || (delay && !delay.preparing && isBusy(state)));
}

function drawDownloads(state) {
  const { work, catalogue } = state;
  const isReady = isOnScreen(state) && !state.opening;
  for (const control of all("[data-output], #more, #copy")) control.disabled = !isReady;
  $("more").value = "";
  if (document.activeElement !== $("pixel-size")) $("pixel-size").value = work.pixelSize ?? "";
  const own = answer(state)?.isUntaught ? null : (currentLesson(work) ?? ownModel(work));
  $("save-model").disabled = !own;
  const isOnServer = catalogue?.some(({ name, built_in }) => name === work.model && !built_in);
  const path = own?.name ?? (isOnServer ? `${work.model}.npz` : rootName(work));
  const last = OUTPUTS[outputKey(work)];
  const output = cannotGive(work, last, catalogue) ? OUTPUTS.png : last;
  const { model, sensitivity } = document.body.dataset;
  const options = { model: path === model ? null : path, ...optionsOf(work), ...outputOptions(work, output) };
  if (options.sensitivity === Number(sensitivity)) options.sensitivity = null;
  text($("command"), isReady ? commandLine(work.picture, output, options) : "");
  const hints = [
    work.picture?.origin === "paste" && `Copying it also downloads the pasted image, as ${work.picture.name}.`,
    own && `Run it beside ${path}. Give it a folder for a batch.`,
    !own && isOnServer && `Put the path of the server's model file in place of ${path}.`,
  ];
  text($("about-command"), isReady ? hints.filter(Boolean).join(" ") : "");
}
