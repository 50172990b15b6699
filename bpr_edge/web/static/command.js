// The command line that gives the result on the screen.

const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/u;

/** `output` is `{format, extension, suffix}`. */
export function resultName({ name, page, pages }, { extension, suffix }) {
  return `${name.replace(/\.[^.]*$/, "")}${pages > 1 ? `-${page + 1}` : ""}-${suffix}.${extension}`;
}

/** `options` that are null have their defaults. A sample is fetched from this server. */
export function commandLine(picture, output, options) {
  const isSample = picture.origin === "sample";
  // The command takes every page, and numbers the files.
  const target = picture.pages > 1 ? "edges/" : asPath(resultName(picture, output));
  const all = { format: output.format || null, extension: picture.pages > 1 ? output.extension : null, ...options };
  const flags = Object.entries(all).flatMap(([name, value]) => (value == null ? [] : [`--${name}`, asPath(`${value}`)]));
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
