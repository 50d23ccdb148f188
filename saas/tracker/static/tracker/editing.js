// Edit a description or a comment where it stands, and show the other version on a conflict.
import { announce, on } from "./page.js";
import { load } from "./requests.js";

const EDITING = "form:has(.editor):not(.reply)";

on("click", "a[data-edit]", async (link, event) => {
  if (event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  const place = link.closest("article, li");
  if (link.ariaBusy || place.querySelector("[data-inline]")) return;
  link.ariaBusy = true;
  const { page, ok } = await load(link.href);
  link.ariaBusy = null;
  if (!ok) return announce(link, "refused", page);
  if (place.querySelector("[data-inline]")) return;
  const form = place.appendChild(page.querySelector(EDITING));
  form.dataset.inline = "";
  announce(form, "drawn");
  // Unless the reader has begun to write somewhere else.
  if (!document.activeElement.matches("textarea, input")) form.querySelector(".title-box, textarea").focus();
});

function close(form) {
  const [place, focused] = [form.parentElement, form.contains(document.activeElement)];
  form.remove();
  if (focused) place.querySelector("[data-edit]")?.focus();
}

on("accepted", "[data-inline]", close);
on("click", "[data-inline] [data-discard]", (link, event) => {
  event.preventDefault();
  close(link.closest("form"));
});

// The form goes away once it is saved, and would take later typing with it.
function lock(form, locked) {
  form.ariaBusy = locked || null;
  for (const field of form.querySelectorAll("input, textarea")) field.readOnly = locked;
}
on("submit", EDITING, (form) => lock(form, true));
on("accepted", EDITING, (form) => lock(form, false));
on("refused", EDITING, (form, { detail: page }) => {
  lock(form, false);
  const theirs = page?.querySelector(".theirs");
  if (!theirs) return;
  // With their version in view, saving again replaces it.
  for (const mark of page.querySelectorAll("[name^=seen_]")) form.elements[mark.name].value = mark.value;
  form.querySelector(".theirs")?.remove();
  form.querySelector("[data-error]").after(theirs);
});
