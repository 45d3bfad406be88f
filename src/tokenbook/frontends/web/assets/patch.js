// Makes an element like another by changing only what differs, so that the reader keeps their place.

// What the reader or a script has set, and the server knows nothing of.
const OF_THE_READER = new Set(["open", "aria-busy", "aria-invalid", "aria-describedby", "data-fit", "data-title"]);

// A row keeps its key when its figures change or it moves.
function keyOf(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeName;
  const own = node.matches("tr")
    ? [...node.querySelectorAll("td.label a")].map((link) => link.getAttribute("href")).join()
    : node.id || node.dataset.identity || node.getAttribute("name") || node.classList[0];
  return `${node.nodeName} ${own}`;
}

function patchAttributes(present, wanted) {
  for (const { name } of [...present.attributes]) {
    if (!wanted.hasAttribute(name) && !OF_THE_READER.has(name)) present.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (present.getAttribute(name) !== value) present.setAttribute(name, value);
  }
}

// Gives false if it left some text as it was, because the reader has selected it.
function patchNode(present, wanted, selected) {
  if (present.isEqualNode(wanted)) return true;
  if (present.nodeType !== Node.ELEMENT_NODE) {
    if (selected.includes(present)) return false;
    present.data = wanted.data;
    return true;
  }
  if (present.hasAttribute("data-of-reader")) return true;
  patchAttributes(present, wanted);
  const spare = new Map();
  for (const child of present.childNodes) {
    if (child.classList?.contains("cursor")) continue; // a chart's, which the shared script adds
    const key = keyOf(child);
    if (!spare.has(key)) spare.set(key, []);
    spare.get(key).push(child);
  }
  const pairs = [...wanted.childNodes].map((child) => [spare.get(keyOf(child))?.shift(), child]);
  for (const unused of [...spare.values()].flat()) unused.remove();
  let next = present.firstChild;
  let isWhole = true;
  for (const [match, child] of pairs) {
    if (match && match === next) next = next.nextSibling;
    else present.insertBefore(match ?? child, next);
    if (match && !patchNode(match, child, selected)) isWhole = false;
  }
  return isWhole;
}

export async function patch(present, wanted) {
  const selection = getSelection();
  const { anchorNode, anchorOffset, focusNode, focusOffset } = selection;
  const selected = selection.isCollapsed ? [] : [anchorNode, focusNode];
  const focused = document.activeElement;
  const isWhole = patchNode(present, wanted, selected);
  // Any change of children has the shared script sort the tables again as the reader had them.
  present.appendChild(new Comment()).remove();
  await Promise.resolve();
  // A node that moved has lost both of these.
  if (focused?.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
  const stillHas = (node, offset) => node.isConnected && offset <= (node.length ?? node.childNodes.length);
  const hasMoved = selection.anchorNode !== anchorNode || selection.focusNode !== focusNode;
  if (selected.length && hasMoved && stillHas(anchorNode, anchorOffset) && stillHas(focusNode, focusOffset)) {
    selection.setBaseAndExtent(anchorNode, anchorOffset, focusNode, focusOffset);
  }
  return isWhole;
}
