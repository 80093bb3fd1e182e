// Runs in the page's own world. The debugger can give files only to an <input>, so the File System
// Access pickers are made of one, and what a page saves through them becomes a download.

/** Replaces `showOpenFilePicker`, `showDirectoryPicker` and `showSaveFilePicker`. `isOn` says whether our
 * hooks are still installed, and `onRemoval` runs when the session detaches and removes them.
 * @param {import("./causes.js").Hooks} hooks */
export function replaceFilePickers({ wrap, follow, isOn, onRemoval }) {
  if (!("showOpenFilePicker" in window)) return;
  /** Keeps an input from being collected while it waits for its files. @type {Element[]} */
  const waiting = [];
  onRemoval(() => waiting.pop()?.dispatchEvent(new Event("unhooked")));

  /** Returns an object that passes for a file system handle of this type, with every permission granted.
   * @param {Function} type @param {string} kind @param {string} name @param {object} methods */
  function fakeHandle(type, kind, name, methods) {
    const result = Object.create(type.prototype);
    const granted = async () => "granted";
    const isSameEntry = async (/** @type {unknown} */ other) => other === result;
    const own = { kind, name, queryPermission: granted, requestPermission: granted, isSameEntry, ...methods };
    // Not enumerable, since a page that stores a handle would fail on its functions.
    for (const key of Reflect.ownKeys(own))
      Object.defineProperty(result, key, { value: Reflect.get(own, key) });
    return result;
  }

  /** Returns a stream that edits a copy of `start` in memory, and calls `save` with the result when it is
   * closed. @param {Blob} start @param {(whole: Blob) => void} save */
  function writableStream(start, save) {
    let [content, position] = [start, 0];
    /** Returns the content, cut or padded with zeros to `size` bytes. @param {number} size */
    const resized = (size) =>
      new Blob([content.slice(0, size), new Uint8Array(Math.max(0, size - content.size))]);
    const stream = new WritableStream({
      write(chunk) {
        const command = /^(?:write|seek|truncate)$/.test(chunk.type) ? chunk : { type: "write", data: chunk };
        position = command.position ?? position;
        if (command.type === "truncate")
          [content, position] = [resized(command.size), Math.min(position, command.size)];
        if (command.type !== "write") return;
        const piece = new Blob([command.data]);
        content = new Blob([resized(position), piece, content.slice(position + piece.size)]);
        position += piece.size;
      },
      close: () => save(content),
    });
    /** @param {unknown} chunk */
    function write(chunk) {
      const writer = stream.getWriter();
      const written = writer.write(chunk);
      writer.releaseLock();
      return follow(written);
    }
    return Object.assign(stream, {
      write,
      seek: (/** @type {number} */ to) => write({ type: "seek", position: to }),
      truncate: (/** @type {number} */ size) => write({ type: "truncate", size }),
    });
  }

  /** Returns a handle for a file. What is written to it becomes a download. @param {File} file */
  function fileHandle(file) {
    /** Makes `content` the file's content, and downloads it under the file's name. @param {Blob} content */
    function download(content) {
      file = new File([content], file.name, { type: file.type });
      // With a type that it does not know, Chromium adds no extension to the name.
      const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
      const link = Object.assign(document.createElement("a"), { href, download: file.name, hidden: true });
      link.addEventListener("click", (event) => event.stopPropagation());
      document.documentElement.append(link);
      link.click();
      link.remove();
    }
    /** The file that a person has chosen for it, once the session has gone. @type {FileSystemFileHandle} */
    let realHandle;
    return fakeHandle(FileSystemFileHandle, "file", file.name, {
      getFile: async () => realHandle?.getFile() ?? file,
      async createWritable({ keepExistingData = false } = {}) {
        if (isOn()) return writableStream(keepExistingData ? file : new Blob(), download);
        // The session has detached, so the person chooses a real file with the browser's own picker.
        if (realHandle) return realHandle.createWritable({ keepExistingData });
        realHandle = await Reflect.get(window, "showSaveFilePicker")({ suggestedName: file.name });
        const stream = await realHandle.createWritable();
        if (keepExistingData) await stream.write(file).then(() => stream.seek(0));
        return stream;
      },
    });
  }

  /** Returns a handle for a folder, whose children are named at `depth` in the files' paths.
   * @param {string} name @param {File[]} files @param {number} depth @returns {unknown} */
  function folderHandle(name, files, depth) {
    const children = new Map();
    for (const [child, inside] of Map.groupBy(files, (file) => file.webkitRelativePath.split("/")[depth])) {
      const isFile = inside[0].webkitRelativePath.split("/").length === depth + 1;
      children.set(child, isFile ? fileHandle(inside[0]) : folderHandle(child, inside, depth + 1));
    }
    /** @param {"entries" | "keys" | "values"} method @returns {Function} */
    const listing = (method) =>
      async function* () {
        yield* /** @type {Iterable<unknown>} */ (children[method]());
      };
    /** @param {string} kind @param {(name: string) => unknown} make */
    const childGetter =
      (kind, make) =>
      async (/** @type {string} */ child, { create = false } = {}) => {
        if (create && !children.has(child)) children.set(child, make(child));
        if (children.get(child)?.kind === kind) return children.get(child);
        throw new DOMException(child, children.has(child) ? "TypeMismatchError" : "NotFoundError");
      };
    return fakeHandle(FileSystemDirectoryHandle, "directory", name, {
      entries: listing("entries"),
      keys: listing("keys"),
      values: listing("values"),
      [Symbol.asyncIterator]: listing("entries"),
      getFileHandle: childGetter("file", (child) => fileHandle(new File([], child))),
      getDirectoryHandle: childGetter("directory", (child) => folderHandle(child, [], depth + 1)),
    });
  }

  /** Opens the file chooser of a new <input>, and resolves to the chosen files.
   * @param {{multiple?: boolean, webkitdirectory?: boolean}} settings @returns {Promise<File[]>} */
  function choose(settings) {
    const input = Object.assign(document.createElement("input"), { type: "file", ...settings });
    return new Promise((resolve, reject) => {
      input.addEventListener("unhooked", () => reject(new DOMException("No file was chosen.", "AbortError")));
      input.addEventListener("change", () => resolve([...(input.files ?? [])]));
      waiting[0] = input;
      input.click();
    });
  }

  /** Replaces one of the window's pickers. Without a click or a key, the browser's own is called, and
   * refuses. @param {string} name @param {(options: any) => Promise<unknown>} picker */
  function replace(name, picker) {
    wrap(window, name, (native, self, args) =>
      navigator.userActivation.isActive ? picker(args[0] ?? {}) : Reflect.apply(native, self, args),
    );
  }
  replace("showOpenFilePicker", async ({ multiple }) => (await choose({ multiple })).map(fileHandle));
  replace("showDirectoryPicker", async () => {
    const files = await choose({ webkitdirectory: true });
    return folderHandle(files[0]?.webkitRelativePath.split("/")[0] ?? "", files, 1);
  });
  replace("showSaveFilePicker", async ({ suggestedName, types }) => {
    const [extension = ""] = Object.values(types?.[0]?.accept ?? {}).flat();
    return fileHandle(new File([], suggestedName || `download${extension}`));
  });
}
