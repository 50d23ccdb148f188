// Keep what is typed, in this tab, until the server has it: through reloads and lapsed sessions.
// A draft holds only the fields that were changed, each with the mark of the value that it started
// from, so an old draft conflicts with a newer text and never replaces it unseen.
import { on, user, whenDrawn } from "./page.js";

const DRAFTED = "form:has(.editor)";
const key = (form) => `draft:${form.getAttribute("action")}`;
const drafts = new WeakMap();

// shell.js clears the drafts at sign-out. A session can also just end, and another person's begin.
if (sessionStorage.getItem("user") !== user) sessionStorage.clear();
sessionStorage.setItem("user", user);

function store(form, conflicted = false) {
  sessionStorage.setItem(key(form), JSON.stringify({ values: drafts.get(form), conflicted }));
}

function forget(form) {
  sessionStorage.removeItem(key(form));
  drafts.set(form, {});
  notify(form);
}

/** Show the notice of this name, or none. */
function notify(form, name) {
  for (const notice of form.querySelectorAll("[data-draft-notice]")) notice.hidden = notice.dataset.draftNotice !== name;
}

function restore(form, values) {
  const replaced = {};
  for (const [name, value] of Object.entries(values)) {
    const field = form.elements[name];
    if (!field) continue;
    replaced[name] = field.value;
    // The members are listed only on demand.
    if (field.options && ![...field.options].some((option) => option.value === value)) field.add(new Option(value, value));
    field.value = value;
  }
  return replaced;
}

function resume(form) {
  drafts.set(form, {});
  const { values, conflicted } = JSON.parse(sessionStorage.getItem(key(form))) ?? {};
  if (!values) return;
  const [takeButton, dropButton] = form.querySelectorAll("[data-draft-notice] button");
  const take = () => {
    const replaced = restore(form, values);
    Object.assign(drafts.get(form), values);
    notify(form, "restored");
    dropButton.onclick = () => {
      restore(form, replaced);
      forget(form);
      form.elements.body.focus();
    };
  };
  // Its writer saw the other version and left, so it comes back only on request.
  if (!conflicted) return take();
  notify(form, "offered");
  takeButton.onclick = () => {
    take();
    form.elements.body.focus();
  };
}

whenDrawn(() => {
  for (const form of document.querySelectorAll(DRAFTED)) if (!drafts.has(form)) resume(form);
});

on("input", DRAFTED, (form, { target: { name, value, type } }) => {
  if (type === "checkbox") return;
  const draft = drafts.get(form);
  const mark = form.elements[`seen_${name}`];
  draft[name] = value;
  if (mark) draft[mark.name] ??= mark.value;
  if (Object.values(draft).some(Boolean)) store(form, Boolean(form.querySelector(".theirs")));
  else forget(form);
});
on("refused", DRAFTED, (form, { detail: page }) => page?.querySelector(".theirs") && store(form, true));
on("accepted", DRAFTED, forget);
on("click", "[data-discard]", (link) => forget(link.closest("form")));
