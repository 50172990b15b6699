// The server speaks of fields and flags. These are its messages in the words of the page's controls.

const PLACE = /row (\d+), column (\d+)/g;
const SINGULAR = { touch: "touches", run: "runs", are: "is" };
const WORDINGS = [
  [/^there are no marks.*/, "Your strokes lie outside the image."],
  [/^no mark is usable: (.*); mark edges as.*/, "Nothing was learned: $1. Brush over an edge, or press Undo."],
  [/^1 of 1 (keep|drop) marks (touch|run|are) /, (_, tool, verb) => `The ${tool} stroke ${SINGULAR[verb]} `],
  [/: 1 of 1 (keep|drop) marks touch /, ": the $1 stroke touches "],
  [/\bkeep( and drop)? (marks|mask|stroke)/g, (_, both, what) => `Keep${both ? " and Drop" : ""} ${strokes(what)}`],
  [/\bdrop (marks|mask|stroke)/g, (_, what) => `Drop ${strokes(what)}`],
  [/\(the first is at row [^)]*\)/g, "(ringed in yellow)"],
  [/send a smaller (file|image) or raise --max-\w+/, "choose a smaller $1, or ask for the server's limit to be raised"],
  [/split it or raise --max-\w+/, "split it, or ask for the server's limit to be raised"],
  [/the upload is empty;.*/, "the file is empty"],
  [/^pixel_size: /, "Pixel size: "],
  [/; leave the model out$/, "; choose scan"],
  [/^(model|scale|sensitivity|page): /, (_, name) => `${name[0].toUpperCase()}${name.slice(1)}: `],
];

const strokes = (what) => (what === "stroke" ? what : "strokes");

/** `names` are those of the user's files, which stay as they are. */
export function worded(message, names = []) {
  const name = names.find((one) => one && message.startsWith(`${one}: `)) ?? "";
  const text = WORDINGS.reduce((text, wording) => text.replace(...wording), message.slice(name.length));
  return name + text + (/[.?]$/.test(text) ? "" : ".");
}

/** The points of the image that some warnings name. */
export function placesIn(warnings) {
  return [...warnings.join().matchAll(PLACE)].map(([, row, column]) => ({ x: Number(column), y: Number(row) }));
}
