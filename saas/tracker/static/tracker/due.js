// Whether an issue is overdue depends on the reader's day, which only the browser knows.
import { whenDrawn } from "./page.js";

function judge() {
  const now = new Date();
  const today = new Date(now - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
  for (const each of document.querySelectorAll("[data-due]")) {
    const late = each.classList.toggle("late", each.dataset.due < today);
    each.textContent = each.textContent.replace(/^(Was due|Due)/, late ? "Was due" : "Due");
  }
}

whenDrawn(judge);
document.addEventListener("visibilitychange", judge);
