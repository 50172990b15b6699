// What outlasts the page: the work as text, and the user's files by their ids. All of it stays in this browser.

const KEY = `bpr-edge ${location.pathname} 1`;
// In milliseconds: another tab may still need a file, so it stays this long after its last use.
const SHELF_LIFE = 24 * 3600 * 1000;

const files = new Map();
const storedAt = new Map();
let database;

async function inStore(mode, use) {
  database ??= new Promise((done, fail) => {
    const opening = indexedDB.open(KEY);
    opening.onupgradeneeded = () => opening.result.createObjectStore("files", { keyPath: "id" });
    opening.onsuccess = () => done(opening.result);
    opening.onerror = () => fail(opening.error);
  });
  const transaction = (await database).transaction("files", mode);
  const request = use(transaction.objectStore("files"));
  await new Promise((done, fail) => {
    transaction.oncomplete = done;
    transaction.onabort = () => fail(transaction.error);
  });
  return request?.result;
}

/** Copy a file, since a browser will not read the original again once it has changed on disk. Returns its id. */
export async function hold(original) {
  const bytes = new Uint8Array(await original.arrayBuffer());
  let hash = 0x811c9dc5; // FNV-1a
  for (let at = 0; at < bytes.length; at++) hash = Math.imul(hash ^ bytes[at], 0x01000193);
  const id = `${hash} ${bytes.length} ${original.name}`;
  files.set(id, new File([bytes], original.name));
  return id;
}

export async function held(id) {
  const file = files.get(id) ?? (await inStore("readonly", (store) => store.get(id)))?.file;
  if (!file) throw new Error(`This browser no longer has ${id.split(" ").slice(2).join(" ")}. Open it again.`);
  // A stored file dies with its record, so this too is a copy.
  if (!files.has(id)) files.set(id, new File([await file.arrayBuffer()], file.name));
  return files.get(id);
}

/** This tab's work, or in a new tab the latest of any. */
export function savedWork() {
  try {
    return JSON.parse(sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY));
  } catch {
    return null;
  }
}

/** Store the work, and the files with these ids. Rejects if the browser has no room or does not allow it. */
export async function saveWork(work, ids) {
  for (const storage of [sessionStorage, localStorage]) storage.setItem(KEY, JSON.stringify(work));
  const now = Date.now();
  const due = ids.filter((id) => files.has(id) && !(now - storedAt.get(id) < SHELF_LIFE / 2));
  if (!due.length) return;
  for (const id of due) storedAt.set(id, now);
  await inStore("readwrite", (store) => {
    for (const id of due) store.put({ id, file: files.get(id), used: now });
    store.openCursor().onsuccess = ({ target: { result: cursor } }) => {
      if (cursor && !ids.includes(cursor.key) && now - cursor.value.used > SHELF_LIFE) cursor.delete();
      cursor?.continue();
    };
  }).catch((error) => {
    for (const id of due) storedAt.delete(id);
    throw error;
  });
}

export async function forgetFiles() {
  storedAt.clear();
  await inStore("readwrite", (store) => store.clear());
}
