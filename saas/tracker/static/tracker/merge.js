// Make part of the page match a newer copy, changing only what differs. Elements that stay keep
// their focus, caret and scroll position, and the browser keeps what was typed or ticked in them.

// What the reader and the scripts have put on the page, which the server knows nothing of.
const UNTOUCHED = ".editor, [data-error], form:has(> [name=seen_body])";
const NEVER_REMOVED = "[data-inline], :has([data-inline]), [data-people] > *";

export function merge(old, fresh) {
  if (old.matches(UNTOUCHED) || old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const spare = Map.groupBy(old.children, identity);
  const wanted = [...fresh.childNodes].map((child) => {
    const match = child.tagName && spare.get(identity(child))?.shift();
    if (match) merge(match, child);
    return match || child;
  });
  for (const child of [...old.childNodes]) {
    if (!wanted.includes(child) && !child.matches?.(NEVER_REMOVED)) child.remove();
  }
  arrange(old, wanted);
}

function identity(element) {
  const choice = element.matches("option, button, [type=checkbox]") && element.getAttribute("value");
  return [element.tagName, element.id, element.classList[0], element.getAttribute("name"), choice].join();
}

/** Put the children in order. Moving an element would blur it, so the focused one stays put. */
function arrange(parent, children) {
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next || child.contains(document.activeElement)) next = child.nextSibling;
    else parent.insertBefore(child, next);
  }
}
