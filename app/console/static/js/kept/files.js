// Photos and recordings that have not been sent yet, kept in the browser through a reload.

const database = new Promise((resolve, reject) => {
  const request = indexedDB.open("offhours");
  request.onupgradeneeded = () => request.result.createObjectStore("files");
  request.onsuccess = () => resolve(request.result);
  request.onerror = () => reject(request.error);
});

async function use(action) {
  const transaction = (await database).transaction("files", "readwrite");
  const request = action(transaction.objectStore("files"));
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(request.result);
    transaction.onabort = () => reject(new Error("This browser has no room for that file."));
  });
}

export const newId = () => crypto.getRandomValues(new Uint32Array(3)).join("-");

export async function keepFile(blob) {
  const file = { key: newId(), kind: blob.type.startsWith("audio") ? "audio" : "image" };
  // Copied, since a File is only a reference to something that may be moved.
  const copy = new Blob([await blob.arrayBuffer()], { type: blob.type });
  await use((store) => store.put(copy, file.key));
  return file;
}

export const readFile = ({ key }) => use((store) => store.get(key));
export const dropFile = ({ key }) => use((store) => store.delete(key));
