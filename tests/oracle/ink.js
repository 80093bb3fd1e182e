// The page's side of ink.py. It lists the texts, scrolls to them and takes them out of the picture.
// It reads styles only to learn how to do those things, and to give the named rules their facts.
globalThis.ink = (closedRoots) => {
  const NOT_TEXT = ["script", "style", "noscript", "template", "title"];
  const OVERLAYS = "dialog, :popover-open, [role$=dialog], [role=menu], [role=tooltip]";
  const CELLS = "td, th, [role$=cell], [role=columnheader], [role=rowheader]";
  const shadows = new Map(closedRoots.map((root) => [root.host, root]));
  const roots = [document];
  const elements = [];
  const texts = [];
  const style = getComputedStyle;
  const viewport = () => [0, 0, visualViewport.width, visualViewport.height];
  const edges = (rect) => [rect.left, rect.top, rect.right, rect.bottom];
  const boxOf = (element) => edges(element.getBoundingClientRect());
  const overlap = (a, b) => a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3];
  const isShown = (element) => element.checkVisibility({ opacityProperty: true, visibilityProperty: true });

  // A path lists a node's ancestors in the flat tree, innermost first.
  function collect(node, path) {
    if (node instanceof Text && /[\p{L}\p{N}]/u.test(node.data)) {
      const holder = path.find((one) => style(one).display !== "contents");
      texts.push({ node, path, holder, data: node.data, anchor: 0, index: texts.length });
    }
    if (!(node instanceof Element) || NOT_TEXT.includes(node.localName)) return;
    elements.push({ element: node, path });
    const root = node.shadowRoot ?? shadows.get(node);
    if (root) roots.push(root);
    const assigned = node.assignedNodes?.() ?? [];
    const inner = [node, ...path];
    for (const child of assigned.length ? assigned : (root ?? node).childNodes) {
      collect(child, inner);
    }
  }

  function rectsOf(text) {
    const range = new Range();
    range.selectNodeContents(text.node);
    return [...range.getClientRects()].filter((one) => one.width && one.height).map(edges);
  }

  // The root's overflow belongs to the window. So does the body's, if the root sets none.
  const windowSource = () =>
    style(document.documentElement).overflow === "visible" && document.body
      ? document.body
      : document.documentElement;

  function panesOf(text) {
    return (text.panes ??= text.path
      .filter((one) => one !== document.documentElement && one !== windowSource())
      .map((element) => {
        const { overflowX, overflowY } = style(element);
        const x = /auto|scroll/.test(overflowX) && element.scrollWidth > element.clientWidth;
        const y = /auto|scroll/.test(overflowY) && element.scrollHeight > element.clientHeight;
        return { element, axes: [x, y], port: () => boxOf(element) };
      })
      .filter(({ axes }) => axes.includes(true)));
  }

  function scrollersOf(text) {
    const { overflowX, overflowY } = style(windowSource());
    const axes = [overflowX, overflowY].map((value) => !/hidden|clip/.test(value));
    return [...panesOf(text), { element: document.scrollingElement, axes, port: viewport }];
  }

  // This is how far a scroller must move on each axis to show the text's anchor line.
  function distances(text, { axes, port }) {
    const [rect, box] = [rectsOf(text).at(text.anchor), port()];
    return axes.map((scrolls, axis) => {
      const fits = !rect || (rect[axis] >= box[axis] - 1 && rect[axis + 2] <= box[axis + 2] + 1);
      return scrolls && !fits ? rect[axis] - box[axis] : 0;
    });
  }

  const isInView = (text) =>
    rectsOf(text).some((rect) => overlap(rect, viewport())) &&
    scrollersOf(text).every((scroller) => !distances(text, scroller).some(Boolean));

  const scrolled = new Map();
  function scrollTo(text) {
    for (const scroller of scrollersOf(text)) {
      const { element } = scroller;
      if (!scrolled.has(element)) {
        scrolled.set(element, { left: element.scrollLeft, top: element.scrollTop });
      }
      const [left, top] = distances(text, scroller);
      element.scrollBy({ left, top, behavior: "instant" });
    }
  }

  const paused = [];
  async function settle() {
    for (let frames = 0; frames < 3; frames++) await new Promise(requestAnimationFrame);
    for (const animation of roots.flatMap((root) => root.getAnimations())) {
      if (animation.playState !== "running" || animation.timeline !== document.timeline) continue;
      if (animation.effect.getComputedTiming().endTime < Infinity) {
        animation.finish();
      } else {
        animation.pause();
        paused.push(animation);
      }
    }
  }

  // A highlight recolours glyphs, but leaves shadows, strokes and backgrounds that are cut to the
  // text. Such a text gets a wrapper with no box, whose visibility can be switched.
  function wrapIfNeeded(text) {
    const own = style(text.path[0]);
    const isSvg = text.path[0] instanceof SVGTextContentElement;
    const isPlain =
      own.textShadow === "none" &&
      own.webkitTextStrokeWidth === "0px" &&
      own.webkitTextFillColor === own.color &&
      !text.path.some((one) => style(one).backgroundClip.includes("text"));
    if (isPlain && !isSvg) return;
    text.wrapper = isSvg
      ? document.createElementNS(text.path[0].namespaceURI, "tspan")
      : document.createElement("oracle-text");
    if (!isSvg) text.wrapper.style.cssText = "all: unset !important; display: contents !important";
    text.node.replaceWith(text.wrapper);
    text.wrapper.append(text.node);
  }

  // This is how far outside its rectangles a text may leave ink.
  function reachOf(text) {
    const effects = [style(text.path[0]).textShadow, ...text.path.map((one) => style(one).filter)];
    const lengths = effects.join().match(/[\d.]+(?=px)/g) ?? [];
    return 1 + lengths.reduce((sum, length) => sum + 2.5 * length, 0);
  }

  function fillsWindow(element) {
    const [[left, top, right, bottom], [, , width, height]] = [boxOf(element), viewport()];
    return left <= 1 && top <= 1 && right >= width - 20 && bottom >= height - 20;
  }

  // These are the elements that a hit test finds above the text.
  function coversOf(text) {
    const rect = rectsOf(text).find((one) => overlap(one, viewport()));
    if (!rect) return [];
    const y = (Math.max(rect[1], 0) + Math.min(rect[3], viewport()[3])) / 2;
    const covers = [0.1, 0.5, 0.9].flatMap((part) => {
      const x = rect[0] + part * (rect[2] - rect[0]);
      const stack = text.node.getRootNode().elementsFromPoint(x, y);
      const own = stack.findIndex((one) => one === text.holder || one === text.path[0]);
      return stack.slice(0, Math.max(own < 0 ? stack.indexOf(text.node.parentElement) : own, 0));
    });
    return [...new Set(covers)];
  }

  // A text that is clipped away may share a canvas's place, but a hit test does not find it there.
  function isOverCanvas(text) {
    return rectsOf(text).some((rect) => {
      if (!canvases.some((one) => overlap(rect, boxOf(one)))) return false;
      const [x, y] = [(rect[0] + rect[2]) / 2, (rect[1] + rect[3]) / 2];
      return text.node.getRootNode().elementsFromPoint(x, y).includes(text.holder);
    });
  }

  // An ancestor can cover a text only with a positioned pseudo-element.
  function layersOver(text, covers) {
    return [...covers, text.holder].flatMap((element) => {
      if (!text.path.includes(element)) return isShown(element) ? [[idOf(element), null]] : [];
      return ["::before", "::after"]
        .filter((pseudo) => {
          const { content, position, zIndex } = style(element, pseudo);
          return content !== "none" && position === "absolute" && !(zIndex < 0);
        })
        .map((pseudo) => [idOf(element), pseudo]);
    });
  }

  // The cell itself must stick out of a clipping box, and nothing in the cell may clip the text.
  function isClippedSideways(text) {
    const depth = text.path.findIndex((one) => one.matches(CELLS));
    const [rect] = rectsOf(text);
    if (depth < 0 || !rect) return false;
    const clips = (path) => path.filter((one) => /hidden|clip/.test(style(one).overflowX)).map(boxOf);
    const excludes = (box) => rect[0] >= box[2] - 4 || rect[2] <= box[0] + 4;
    const cell = boxOf(text.path[depth]);
    return (
      !clips(text.path.slice(0, depth + 1)).some(excludes) &&
      clips(text.path.slice(depth + 1)).some(
        (box) => excludes(box) && (cell[0] < box[0] - 4 || cell[2] > box[2] + 4),
      )
    );
  }

  function isPartlyClipped(text, rects) {
    const clips = text.path.filter((one) => /hidden|clip/.test(style(one).overflow)).map(boxOf);
    const sticksOut = (rect, box) =>
      [0, 1].some((axis) => rect[axis] < box[axis] - 4 || rect[axis + 2] > box[axis + 2] + 4);
    return clips.some((box) => rects.some((rect) => sticksOut(rect, box)));
  }

  const known = [];
  const ids = new Map();
  function idOf(element) {
    if (!ids.has(element)) ids.set(element, known.push(element) - 1);
    return ids.get(element);
  }

  collect(document.documentElement, []);
  const select = (test) => elements.map(({ element }) => element).filter(test);
  const canvases = select((one) => one.localName === "canvas" && isShown(one));
  const topModal = select((one) => one.matches("dialog:modal")).at(-1);
  const dialogs = select((one) => one.matches("dialog, [role$=dialog]") && isShown(one));
  const backdrops = elements.filter(({ element, path }) => {
    const isTinted = style(element).backgroundColor !== "rgba(0, 0, 0, 0)";
    if (!isTinted || !fillsWindow(element) || !isShown(element)) return false;
    return [element, ...path].some((one) => style(one).position === "fixed");
  });
  const hasBackdrop = (cover) =>
    backdrops.some(({ element, path }) => element === cover || path.includes(cover));

  function describe(text) {
    const { path, holder } = text;
    const row = path.find((one) => one.matches("tr, [role=row]"));
    const rects = rectsOf(text);
    const placed = (element) => ({ id: idOf(element), box: boxOf(element) });
    const overlay = path.find((one) => one.matches(OVERLAYS) || /fixed|sticky/.test(style(one).position));
    const isOutside = (modal) => !path.includes(modal);
    return {
      data: text.data,
      where: path.slice(0, 4).map((one) => one.cloneNode().outerHTML.split(">")[0].slice(0, 150) + ">"),
      rects,
      panes: panesOf(text)
        .map(({ element }) => placed(element))
        .reverse(),
      absolutes: path.filter((one) => style(one).position === "absolute").map(placed),
      overlay: overlay ? idOf(overlay) : null,
      row: row ? idOf(row) : null,
      is_styled_visible: isShown(holder) && style(path[0]).visibility === "visible",
      is_clipped_sideways: !!row && isClippedSideways(text),
      is_partly_clipped: isPartlyClipped(text, rects),
      is_inert: path.some((one) => one.inert || style(one).interactivity === "inert"),
      is_outside_native_modal: !!topModal && isOutside(topModal) && !overlay?.popover,
      is_outside_aria_modal: dialogs.some((one) => one.ariaModal === "true" && isOutside(one)),
      is_outside_dialog: dialogs.some(isOutside),
      is_in_canvas: path.some((one) => canvases.includes(one)),
      is_in_gutter: path.some((one) => one.matches("[class*=gutter]")),
      is_ruby_reading: path.some((one) => one.localName === "rt"),
    };
  }

  const sheet = new CSSStyleSheet();
  const RULES = "::highlight(removed) { color: transparent } * { caret-color: transparent !important }";
  let removed = [];
  let lifted = [];
  let pending = [];

  const api = {
    async start() {
      sheet.replaceSync(RULES);
      for (const root of roots) root.adoptedStyleSheets = [...root.adoptedStyleSheets, sheet];
      await settle();
      const described = texts.map(describe);
      pending = texts.filter(({ index }) => described[index].rects.length);
      pending.forEach(wrapIfNeeded);
      return { texts: described, scale: devicePixelRatio };
    },

    // Scrolls to the next text that waits, and gives all that are then in view, or null at the end.
    async nextView() {
      const [target] = pending;
      if (!target) return null;
      scrollTo(target);
      let batch = [target];
      if (rectsOf(target).some((rect) => overlap(rect, viewport()))) {
        await settle();
        scrollTo(target);
        batch = pending.filter((text) => text === target || isInView(text));
      }
      const taken = new Set(batch);
      pending = pending.filter((text) => !taken.has(text));
      // A cover that lets the pointer through still hides what is under it.
      sheet.replaceSync(`${RULES} * { pointer-events: auto !important }`);
      const views = batch.map((text) => {
        const covers = coversOf(text);
        const rects = rectsOf(text);
        return {
          index: text.index,
          rects: rects.filter((rect) => overlap(rect, viewport())),
          has_more: !text.anchor && rects.length > 1,
          reach: reachOf(text),
          is_over_canvas: isOverCanvas(text),
          covers: isShown(text.holder) ? layersOver(text, covers) : [],
          is_under_backdrop: covers.some((one) => !text.path.includes(one) && hasBackdrop(one)),
        };
      });
      sheet.replaceSync(RULES);
      return views;
    },

    retryAtLastLine(indexes) {
      for (const index of indexes) pending.push(Object.assign(texts[index], { anchor: -1 }));
    },

    // Takes these texts out of the picture, and puts all others back.
    remove(indexes) {
      for (const { wrapper } of removed) wrapper?.style.setProperty("visibility", "inherit", "important");
      removed = indexes.map((index) => texts[index]);
      const highlight = new Highlight();
      for (const { node, wrapper } of removed) {
        const whole = { startContainer: node, startOffset: 0, endContainer: node, endOffset: node.length };
        if (wrapper) wrapper.style.setProperty("visibility", "hidden", "important");
        else highlight.add(new StaticRange(whole));
      }
      CSS.highlights.set("removed", highlight);
    },

    // Takes these covers out of the picture, and puts all others back.
    lift(covers) {
      for (const animation of lifted) animation.cancel();
      lifted = covers.map(([id, pseudoElement]) =>
        known[id].animate({ opacity: [0, 0] }, { pseudoElement, fill: "both" }),
      );
    },

    // Leaves the page as it was found, and gives the texts that the page has changed meanwhile.
    finish() {
      api.remove([]);
      api.lift([]);
      for (const { wrapper, node } of texts) wrapper?.replaceWith(node);
      for (const root of roots) {
        root.adoptedStyleSheets = root.adoptedStyleSheets.filter((one) => one !== sheet);
      }
      for (const [element, place] of scrolled) element.scrollTo({ ...place, behavior: "instant" });
      for (const animation of paused) animation.play();
      return texts.flatMap(({ node, data }, index) =>
        node.isConnected && node.data === data ? [] : [index],
      );
    },
  };
  return api;
};
