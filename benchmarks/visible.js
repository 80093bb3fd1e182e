// Every link, control and run of text that a person could see. It shares no code with the product,
// and judges by geometry where the product judges by style.
() => {
  const drawn = (el) => el.checkVisibility({ opacityProperty: true, visibilityProperty: true });
  const onPage = (box) => box.width > 1 && box.height > 1 && box.right + scrollX > 0 && box.bottom + scrollY > 0;
  const unclipped = (el) => {
    for (; el && el !== document.body; el = el.parentElement) {
      const style = getComputedStyle(el);
      const clips = style.overflow !== "visible" && style.display !== "inline" && style.display !== "contents";
      if ((clips && !onPage(el.getBoundingClientRect())) || el.inert) return false;
      if (style.position !== "static" && /^rect\((\d)px, \1px, \1px, \1px/.test(style.clip)) return false;
    }
    return true;
  };
  const shows = (el, boxes) => drawn(el) && [...boxes].some(onPage) && unclipped(el);

  const texts = [];
  const range = new Range();
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode;
    range.selectNode(node);
    if (node.data.trim() && shows(node.parentElement, range.getClientRects())) texts.push(node.data);
  }
  const controls = [...document.querySelectorAll("a[href], button, input, select, textarea, summary")].filter(
    (el) => shows(el, el.getClientRects()),
  );
  const links = controls.filter((el) => el.localName === "a" && !el.role).map((el) => el.href);
  return { texts, links, others: controls.filter((el) => el.localName !== "a").length };
}
