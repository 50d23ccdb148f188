// Suggest members while an @mention is typed.
import { on, people } from "./page.js";

const MOST = 6;
const partial = (box) => /(?:^|\s)@([\p{L}\p{N}._+&=%'-]*)$/u.exec(box.value.slice(0, box.selectionStart).slice(-80))?.[1];
const menuOf = (box) => box.parentElement.querySelector(".dropdown-menu");

function complete(box, handle) {
  box.setRangeText(`${handle} `, box.selectionStart - partial(box).length, box.selectionStart, "end");
  box.dispatchEvent(new Event("input", { bubbles: true }));
}

on("input", ".editor textarea", async (box) => {
  const everyone = partial(box) === undefined ? [] : (await people()).people;
  menuOf(box)?.remove();
  const typed = partial(box)?.toLowerCase();
  const matches = everyone.filter(({ name, handle }) => `${name} ${handle}`.toLowerCase().includes(typed));
  if (typed === undefined || !matches.length) return;
  const menu = Object.assign(document.createElement("div"), { className: "dropdown-menu" });
  for (const { name, handle } of matches.slice(0, MOST)) {
    const item = { type: "button", className: "dropdown-item", value: handle, textContent: `${name} · @${handle}` };
    menu.append(Object.assign(document.createElement("button"), item));
  }
  menu.firstChild.classList.add("active");
  box.parentElement.append(menu);
});

on("keydown", ".editor:has(.dropdown-menu) textarea", (box, event) => {
  const menu = menuOf(box);
  const active = menu.querySelector(".active");
  const next = { ArrowDown: active.nextSibling ?? menu.firstChild, ArrowUp: active.previousSibling ?? menu.lastChild }[event.key];
  if (next) for (const item of menu.children) item.classList.toggle("active", item === next);
  else if (["Enter", "Tab"].includes(event.key) && !event.ctrlKey && !event.metaKey) complete(box, active.value);
  else if (["Escape", "ArrowLeft", "ArrowRight", "Home", "End"].includes(event.key)) return menu.remove();
  else return;
  event.preventDefault();
});

// On the click, not the press: were the menu gone by then, a tap would land on what lies under it.
on("click", "body", (body, { target }) => {
  const item = target.closest(".editor .dropdown-item");
  if (item) complete(item.closest(".editor").querySelector("textarea"), item.value);
  else document.querySelector(".editor .dropdown-menu")?.remove();
});
// The text keeps the focus, and a phone its keyboard.
on("mousedown", ".editor .dropdown-menu", (menu, event) => event.preventDefault());
