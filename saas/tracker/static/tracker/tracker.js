// Enhancements only: every page works without them.
// A saved form's draft is forgotten before forms.js hands back what was typed since.
import "./drafts.js";
import "./forms.js";
import "./board.js";
import "./due.js";
import "./editing.js";
import "./editor.js";
import "./keys.js";
import "./mentions.js";
import "./taps.js";
import { formData, on, people, whenDrawn } from "./page.js";
import { send } from "./requests.js";

const selectable = () => [...document.querySelectorAll("[name=numbers]")];
function countSelected() {
  const [all, count] = [document.querySelector("[data-select-all]"), selectable().filter((box) => box.checked).length];
  if (!all) return;
  Object.assign(all, { checked: count === selectable().length, indeterminate: count > 0 && count < selectable().length });
  document.querySelector("[data-selected]").textContent = `${count} selected`;
}
whenDrawn(countSelected);
on("change", "[data-select-all], [name=numbers]", (changed) => {
  if (!changed.name) for (const box of selectable()) box.checked = changed.checked;
  countSelected();
});
// The bar goes with the selection.
on("accepted", "#bulk", (bar) => {
  if (bar.contains(document.activeElement) && !bar.checkVisibility()) document.querySelector("a.issue-title")?.focus({ preventScroll: true });
});

async function listPeople(menu) {
  const found = await people();
  const listed = new Map([...menu.children].map((item) => [item.value, item]));
  for (const { email, name } of found.people.filter((person) => person.email !== found.me)) {
    const item = listed.get(email) ?? menu.appendChild(listed.get("me").cloneNode());
    if (!listed.has(email)) Object.assign(item, { value: email, defaultSelected: false });
    if (item.textContent !== name) item.textContent = name;
  }
}
// Members are fetched when a menu of them is about to be used, not with every page.
for (const type of ["pointerover", "focusin"]) {
  on(type, "form:has([data-people])", (form) => listPeople(form.querySelector("[data-people]")));
}
// A touch screen gives no such warning, and a member who is already chosen needs a name.
whenDrawn(() => {
  for (const menu of document.querySelectorAll("select[data-people]")) {
    if (matchMedia("(hover: none)").matches || menu.value.includes("@")) listPeople(menu);
  }
});

// A description's checklist can be ticked where it stands.
const ticks = () => [...document.querySelectorAll(".prose[data-ticks] input")];
whenDrawn(() => ticks().forEach((box) => Object.assign(box, { disabled: false, checked: box.defaultChecked })));
on("change", ".prose[data-ticks] input", (box) => {
  const [text, item, done] = [box.closest(".prose"), ticks().indexOf(box), box.checked];
  const build = () => ({ url: "tick/", body: formData({ item, done, seen_item: box.value }) });
  send({ source: text, build, preview: () => (box.checked = done) });
});

on("input", "[data-suggests]", (name) => {
  const key = name.form.elements[name.dataset.suggests];
  const from = (text) => text.normalize("NFD").replace(/^[^a-z]+|[^a-z0-9]/gi, "").slice(0, 3).toUpperCase();
  if (key.value === from(name.dataset.was ?? "")) key.value = from(name.value);
  name.dataset.was = name.value;
});
