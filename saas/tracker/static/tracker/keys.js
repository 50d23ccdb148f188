// Keyboard shortcuts. An element takes one by naming it in data-key.
import { on } from "./page.js";

const TYPING = "input:not([type=checkbox]), textarea, select";
const enabled = () => localStorage.getItem("single-keys") !== "false";
let prefix = "";

function step(items, by) {
  const at = items.findIndex((item) => item === document.activeElement || item.closest("li")?.contains(document.activeElement));
  items[Math.max(0, Math.min(items.length - 1, at + by))]?.focus();
}

function shortcut(key) {
  const issues = [...document.querySelectorAll("a.issue-title")];
  if (key === "j" || key === "k") return () => step(issues, key === "j" ? 1 : -1);
  if (key === "x") return () => document.activeElement.closest(".issue-row")?.querySelector("input")?.click();
  if (key === "?") return () => document.getElementById("shortcuts").togglePopover();
  const element = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (!element) return undefined;
  return () => {
    element.focus();
    element.click();
    if (element.matches("summary")) element.parentElement.querySelector("input:not([type=hidden]), button").focus();
  };
}

on("keydown", "body", (body, event) => {
  const { key, target } = event;
  const menu = target.closest("details.menu[open]");
  if (key === "Enter" && (event.ctrlKey || event.metaKey)) return target.form?.requestSubmit();
  if (event.ctrlKey || event.metaKey || event.altKey || target.matches(TYPING)) return;
  if (menu && (key === "ArrowDown" || key === "ArrowUp")) {
    event.preventDefault();
    const items = [...menu.querySelectorAll("input, button, a")].filter((item) => item.checkVisibility());
    return step(items, key === "ArrowDown" ? 1 : -1);
  }
  // While an editor is on its way, letters are meant for it.
  const action = enabled() && !document.querySelector("[data-edit][aria-busy]") && shortcut(prefix + key);
  prefix = key === "g" ? "g " : "";
  if (action) {
    event.preventDefault();
    action();
  }
});

on("change", "#single-keys", (box) => localStorage.setItem("single-keys", box.checked));
document.addEventListener("beforetoggle", () => (document.getElementById("single-keys").checked = enabled()), true);
