// Makes the page like a newer copy of itself by changing only what differs. Nodes that stay keep their focus,
// scroll position, selection and typed text, with no need to save and restore any of them.

/** @param {Node} node */
const idOf = (node) => (node instanceof Element ? (node.getAttribute("id") ?? "") : "");

/**
 * @param {Node} shown
 * @param {Node} fresh
 */
export function morph(shown, fresh) {
  if (!(shown instanceof Element && fresh instanceof Element)) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
  } else if (!shown.hasAttribute("data-keep") && !shown.isEqualNode(fresh)) {
    copyAttributes(shown, fresh);
    morphChildren(shown, fresh);
  }
}

/**
 * @param {Element} shown
 * @param {Element} fresh
 */
function copyAttributes(shown, fresh) {
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    // These two are the reader's and the script's, not the server's.
    if (name === "open" || name === "data-busy") continue;
    const value = fresh.getAttribute(name);
    if (value === null) shown.removeAttribute(name);
    else if (value !== shown.getAttribute(name)) shown.setAttribute(name, value);
  }
}

/**
 * @param {Element} shown
 * @param {Element} fresh
 */
function morphChildren(shown, fresh) {
  /** @type {Map<string, ChildNode[]>} */
  const unused = new Map();
  /** @param {Node} node */
  const keyOf = (node) => `${node.nodeName}#${idOf(node)}`;
  for (const node of shown.childNodes) {
    const alike = unused.get(keyOf(node));
    if (alike) alike.push(node);
    else unused.set(keyOf(node), [node]);
  }
  const pairs = [...fresh.childNodes].map((node) => ({ node, match: unused.get(keyOf(node))?.shift() }));
  for (const node of [...unused.values()].flat()) node.remove();

  // Moving an element would cost it its focus and scroll position, so text is moved round the elements.
  let next = shown.firstChild;
  for (const { node, match } of pairs) {
    while (match instanceof Element && next && !(next instanceof Element)) next = next.nextSibling;
    if (match && match === next) next = next.nextSibling;
    else shown.insertBefore(match ?? node, next);
    if (match) morph(match, node);
  }
}
