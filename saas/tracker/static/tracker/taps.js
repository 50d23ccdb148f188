// A choice closes its menu, so the second half of a double tap would land on what lay under it,
// such as Cancel or Delete issue.
import { on } from "./page.js";

const [MILLISECONDS, PIXELS] = [500, 24];
// The last click, if it was on a menu's button.
let choice;

function isSecondTap(event) {
  if (!choice || !event.detail || choice.target.checkVisibility()) return false;
  // Not every touch browser counts taps in `detail`.
  const soon = event.detail > 1 || event.timeStamp - choice.timeStamp < MILLISECONDS;
  return soon && Math.hypot(event.x - choice.x, event.y - choice.y) < PIXELS;
}

function watch(body, event) {
  if (isSecondTap(event)) {
    event.preventDefault();
    event.stopImmediatePropagation();
  } else if (event.type === "click") choice = event.target.closest(".dropdown-menu button") && event;
}
// The press would move the focus.
for (const type of ["mousedown", "click"]) on(type, "body", watch, { capture: true });
