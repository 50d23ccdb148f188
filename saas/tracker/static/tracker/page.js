// What the tracker's scripts share.

export const { root, user } = document.querySelector("[data-root]").dataset;
export const main = document.querySelector("main");

/** Listen on the document, so that the handler outlives what a reply replaces. */
export function on(type, selector, handle, options) {
  const listener = (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  };
  document.addEventListener(type, listener, options);
}

export function announce(element, type, detail) {
  element.dispatchEvent(new CustomEvent(type, { bubbles: true, detail }));
}

export const toast = (text) => announce(document, "toast", text);

/** Run now, and again whenever a reply has changed the page. */
export function whenDrawn(enhance) {
  document.addEventListener("drawn", enhance);
  enhance();
}

/** Return the body of a POST with these fields. */
export function formData(fields) {
  const body = new FormData();
  body.set("csrfmiddlewaretoken", main.querySelector("[name=csrfmiddlewaretoken]").value);
  for (const [name, value] of Object.entries(fields)) body.set(name, value);
  return body;
}

let members;
export function people() {
  members ??= fetch(`${root}people/`).then((response) => response.ok ? response.json() : Promise.reject());
  return members.catch(() => {
    members = undefined;
    return { people: [] };
  });
}
