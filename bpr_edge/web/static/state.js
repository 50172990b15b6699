// The page's one state, and what follows from it. Only page.js replaces it, and only draw.js shows it.
//
// work: what the user has chosen and drawn. It is saved, and work.js describes it.
// opening: the picture that was asked for and has not arrived, or null.
// preview: {of, src}, a picture as the server shows it.
// result: {key, of, ...} or {key, of, error}: the answer to the question `key`, about the picture `of`.
// catalogue: the server's models, or null before they are known.
// notice: {text} or {error, again}, about the user's last action. The next action clears it.
// delay: {preparing} while a request is slow.
// attempt: counts Try again and signing in, which ask every open question anew.

import { recipe } from "./results.js";
import { pictureKey } from "./work.js";

export const OUTPUTS = JSON.parse(document.getElementById("outputs").textContent);

export function firstState(work, opening) {
  const answers = { preview: null, result: null, catalogue: null };
  return { work, opening, ...answers, notice: null, delay: null, attempt: 0, hasToken: false, isSaved: true };
}

export const openingKey = ({ opening, attempt }) => opening && `${attempt} ${pictureKey(opening)}`;

export const isOnScreen = ({ work, preview }) => Boolean(preview) && preview.of === pictureKey(work.picture);

/** All that the result depends on. */
export function resultKey(state) {
  if (!isOnScreen(state)) return null;
  const { picture, view, sensitivity, scale, isAutomatic } = state.work;
  const options = [sensitivity, !isAutomatic && scale];
  return JSON.stringify([state.attempt, pictureKey(picture), recipe(state.work), options, view === "overlay" ? "split" : view]);
}

/** The result, if it is the answer to the present question. */
export const answer = (state) => (state.result && state.result.key === resultKey(state) ? state.result : null);

export const isBusy = (state) => Boolean(state.opening) || (isOnScreen(state) && !answer(state));
