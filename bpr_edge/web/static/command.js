// The command line that gives the result on the screen.

const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/u;

export function resultName(image, extension) {
  const page = image.pages > 1 ? `-${image.page + 1}` : "";
  return `${image.file.name.replace(/\.[^.]*$/, "")}${page}-edges.${extension}`;
}

/** `options` holds only those that differ from their defaults. */
export function commandLine(image, options, extension) {
  // The command takes every page, and numbers the files.
  const output = image.pages > 1 ? ["edges/", "--format", extension] : [asPath(resultName(image, extension))];
  const flags = Object.entries(options).flatMap(([name, value]) => (value == null ? [] : [`--${name}`, `${value}`]));
  return ["bpr-edge", "detect", asPath(image.path), "-o", ...output, ...flags].map(quoted).join(" ");
}

function asPath(name) {
  return name.startsWith("-") ? `./${name}` : name;
}

/** A word as a POSIX shell needs it, so that a file's name can never be a command. */
function quoted(word) {
  if (/^[\w./-]+$/.test(word)) return word;
  if (!UNPRINTABLE.test(word)) return `'${word.replaceAll("'", "'\\''")}'`;
  const bytes = [...new TextEncoder().encode(word)];
  return `$'${bytes.map((byte) => `\\x${byte.toString(16).padStart(2, "0")}`).join("")}'`;
}
