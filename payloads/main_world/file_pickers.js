// Runs in the page's own world. The debugger can give files only to an <input>, so the File System
// Access pickers are made of one, and what a page saves through them becomes a download.

/** @param {import("./causes.js").Hooks} hooks */
export function replaceFilePickers({ wrap, follow, isOn, onRemoval }) {
  if (!("showOpenFilePicker" in window)) return;
  /** Keeps an input from being collected while it waits for its files. @type {Element[]} */
  const waiting = [];
  onRemoval(() => waiting.pop()?.dispatchEvent(new Event("unhooked")));

  /** @param {Function} type @param {string} kind @param {string} name @param {object} methods */
  function handle(type, kind, name, methods) {
    const made = Object.create(type.prototype);
    const granted = async () => "granted";
    const isSameEntry = async (/** @type {unknown} */ other) => other === made;
    const own = { kind, name, queryPermission: granted, requestPermission: granted, isSameEntry, ...methods };
    // Not enumerable, since a page that stores a handle would fail on its functions.
    for (const key of Reflect.ownKeys(own))
      Object.defineProperty(made, key, { value: Reflect.get(own, key) });
    return made;
  }

  /** @param {Blob} start @param {(whole: Blob) => void} save */
  function writable(start, save) {
    let [content, position] = [start, 0];
    /** @param {number} size */
    const sized = (size) =>
      new Blob([content.slice(0, size), new Uint8Array(Math.max(0, size - content.size))]);
    const stream = new WritableStream({
      write(chunk) {
        const order = /^(?:write|seek|truncate)$/.test(chunk.type) ? chunk : { type: "write", data: chunk };
        position = order.position ?? position;
        if (order.type === "truncate")
          [content, position] = [sized(order.size), Math.min(position, order.size)];
        if (order.type !== "write") return;
        const piece = new Blob([order.data]);
        content = new Blob([sized(position), piece, content.slice(position + piece.size)]);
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

  /** @param {File} file */
  function fileHandle(file) {
    /** @param {Blob} content */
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
    let real;
    return handle(FileSystemFileHandle, "file", file.name, {
      getFile: async () => real?.getFile() ?? file,
      async createWritable({ keepExistingData = false } = {}) {
        if (isOn()) return writable(keepExistingData ? file : new Blob(), download);
        if (real) return real.createWritable({ keepExistingData });
        real = await Reflect.get(window, "showSaveFilePicker")({ suggestedName: file.name });
        const stream = await real.createWritable();
        if (keepExistingData) await stream.write(file).then(() => stream.seek(0));
        return stream;
      },
    });
  }

  /** @param {string} name @param {File[]} files @param {number} depth @returns {unknown} */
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
    const getting =
      (kind, make) =>
      async (/** @type {string} */ child, { create = false } = {}) => {
        if (create && !children.has(child)) children.set(child, make(child));
        if (children.get(child)?.kind === kind) return children.get(child);
        throw new DOMException(child, children.has(child) ? "TypeMismatchError" : "NotFoundError");
      };
    return handle(FileSystemDirectoryHandle, "directory", name, {
      entries: listing("entries"),
      keys: listing("keys"),
      values: listing("values"),
      [Symbol.asyncIterator]: listing("entries"),
      getFileHandle: getting("file", (child) => fileHandle(new File([], child))),
      getDirectoryHandle: getting("directory", (child) => folderHandle(child, [], depth + 1)),
    });
  }

  /** @param {{multiple?: boolean, webkitdirectory?: boolean}} settings @returns {Promise<File[]>} */
  function choose(settings) {
    const input = Object.assign(document.createElement("input"), { type: "file", ...settings });
    return new Promise((resolve, reject) => {
      input.addEventListener("unhooked", () => reject(new DOMException("No file was chosen.", "AbortError")));
      input.addEventListener("change", () => resolve([...(input.files ?? [])]));
      waiting[0] = input;
      input.click();
    });
  }

  /** Without a click or a key, the browser's own refuses.
   * @param {string} name @param {(options: any) => Promise<unknown>} picker */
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
