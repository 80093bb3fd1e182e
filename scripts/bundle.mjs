// Bundles the page scripts into payloads/bundles/, and checks that their imports run one way.
import { copyFileSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

const ROOT = fileURLToPath(new URL("../payloads", import.meta.url));
// A folder may import from itself, and from those after it.
const LAYERS = [
  "api.js",
  "audits",
  "data",
  "input",
  "diff",
  "snapshot",
  "matching",
  "refs",
  "walk",
  "trace",
  "semantics",
  "paint",
  "text",
  "dom",
];
// Each bundle's name, and the module and function that it stands for.
const BUNDLES = {
  api: ["api.js", "install"],
  causes: ["main_world/causes.js", "watchCauses"],
  logged_value: ["main_world/logged_value.js", "describeLogged"],
  microtask_guard: ["dom/microtasks.js", "guardMicrotasks"],
  persons_control: ["input/persons_controls.js", "personsControl"],
  site_read: ["main_world/site_data.js", "readSite"],
  site_write: ["main_world/site_data.js", "writeDatabases"],
  result_begin: ["main_world/script_result.js", "begin"],
  result_write: ["main_world/script_result.js", "write"],
  result_finish: ["main_world/script_result.js", "finish"],
  video: ["video/encoding.js", "beginVideo"],
};

function mayImport(importer, imported) {
  const [from, to] = [importer, imported].map((path) => path.split("/")[0]);
  return from === to || (LAYERS.includes(from) && LAYERS.indexOf(to) > LAYERS.indexOf(from));
}

/** Follows the imports of `path`, which was reached through those in `trail`. */
function checkImports(inputs, path, trail, checked) {
  if (trail.includes(path)) throw new Error(`imports run in a circle: ${[...trail, path].join(" > ")}`);
  if (checked.has(path)) return;
  for (const { path: imported } of inputs[path].imports) {
    if (imported.includes("node_modules/")) continue;
    if (!mayImport(path, imported)) throw new Error(`${path} may not import ${imported}`);
    checkImports(inputs, imported, [...trail, path], checked);
  }
  checked.add(path);
}

/** Escapes the characters that esbuild leaves in regular expressions. One alone would make Chromium copy the
 * whole script at two bytes a character. */
function inAscii(code) {
  return code.replace(/[\x80-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

rmSync(`${ROOT}/bundles`, { recursive: true, force: true });
mkdirSync(`${ROOT}/bundles`);
for (const [name, [module, exported]] of Object.entries(BUNDLES)) {
  // With no exports, esbuild adds no helpers, which would call built-ins that a page can replace.
  const { outputFiles, metafile } = buildSync({
    absWorkingDir: ROOT,
    stdin: { contents: `import { ${exported} } from "./${module}"; entry = ${exported};`, resolveDir: ROOT },
    bundle: true,
    format: "esm",
    minifyWhitespace: true,
    // `api` is sent to each frame that is read, at a cost for every byte. `video` is mostly a library.
    minifyIdentifiers: ["api", "video"].includes(name),
    minifySyntax: ["api", "video"].includes(name),
    legalComments: "none",
    lineLimit: 400,
    metafile: true,
    write: false,
  });
  checkImports(metafile.inputs, module, [], new Set());
  const code = `(function () { "use strict"; let entry;\n${inAscii(outputFiles[0].text)}return entry(...arguments); })\n`;
  writeFileSync(`${ROOT}/bundles/${name}.js`, code);
}

// axe-core, as its makers publish it, with the licences that must go with it.
const AXE = fileURLToPath(new URL("../node_modules/axe-core", import.meta.url));
copyFileSync(`${AXE}/axe.min.js`, `${ROOT}/bundles/axe.js`);
copyFileSync(`${AXE}/LICENSE`, `${ROOT}/bundles/axe-license.txt`);
copyFileSync(`${AXE}/LICENSE-3RD-PARTY.txt`, `${ROOT}/bundles/axe-third-party-licenses.txt`);

// video.js includes parts of Mediabunny, whose licence must go with them.
copyFileSync(`${ROOT}/../node_modules/mediabunny/LICENSE`, `${ROOT}/bundles/mediabunny-license.txt`);
