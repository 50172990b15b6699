// The command line that gives the result on the screen.

const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/u;

/** Whether an output, `{format, extension, suffix}`, holds one page of several. A PDF holds them all. */
export const isOfOnePage = ({ pages }, { extension }) => pages > 1 && extension !== "pdf";

export function resultName(picture, output) {
  const number = isOfOnePage(picture, output) ? `-${picture.page + 1}` : "";
  return `${picture.name.replace(/\.[^.]*$/, "")}${number}-${output.suffix}.${output.extension}`;
}

/** `options` that are null have their defaults. A sample is fetched from this server. */
export function commandLine(picture, output, options) {
  const isSample = picture.origin === "sample";
  // The command takes every page, and numbers the files.
  const isNumbered = isOfOnePage(picture, output);
  const target = isNumbered ? "edges/" : asPath(resultName(picture, output));
  const all = { format: output.format || null, extension: isNumbered ? output.extension : null, ...options };
  const given = Object.entries(all).filter(([, value]) => value != null);
  const flags = given.flatMap(([name, value]) => [`--${name.replaceAll("_", "-")}`, asPath(`${value}`)]);
  const detect = ["bpr-edge", "detect", isSample ? "-" : asPath(picture.name), "-o", target, ...flags];
  const fetching = isSample ? [["curl", "-fsS", new URL(`samples/${picture.id}`, location).href]] : [];
  return [...fetching, detect].map((words) => words.map(quoted).join(" ")).join(" | ");
}

function asPath(name) {
  return name.startsWith("-") ? `./${name}` : name;
}

/** A word as a POSIX shell needs it, so that a file's name can never be a command. */
function quoted(word) {
  if (/^[\w./:-]+$/.test(word)) return word;
  if (!UNPRINTABLE.test(word)) return `'${word.replaceAll("'", "'\\''")}'`;
  const bytes = [...new TextEncoder().encode(word)];
  return `$'${bytes.map((byte) => `\\x${byte.toString(16).padStart(2, "0")}`).join("")}'`;
}
