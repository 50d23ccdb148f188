// One queue for every request that changes the page. Each waits for the reply before it, so none
// is dropped or overtaken, and each reply is merged into the page, so none interrupts the reader.
import { merge } from "./merge.js";
import { announce, main, on, toast, user } from "./page.js";

const here = () => location.pathname + location.search;
const pending = new Set();
let queue = Promise.resolve();
// The server's last word, to go back to when a change is refused.
let drawn = { address: here(), path: location.pathname, main: main.cloneNode(true) };

/**
 * Queue a request. Its `source` is the element that gets "accepted" or "refused".
 * `build()` returns its `url` and any `body` when its turn comes, from the page as it is by then.
 * `preview()` shows the change at once, and again after each earlier reply.
 * Resolves to the reply, as `load` gives it.
 */
export function send(request) {
  pending.add(request);
  keepingFocus(() => request.preview?.());
  request.reply = queue.then(() => perform(request));
  queue = request.reply.catch(reportError);
  return request.reply;
}

/** Return the page at a URL, its address, and whether it is a success. Offline, there is no page. */
export async function load(url, body) {
  try {
    // As for htmx, the server answers an ended session with an empty page, not with a redirect.
    const headers = { "HX-Request": "true" };
    const response = await fetch(url, { method: body ? "POST" : "GET", body, headers, cache: "no-store" });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const signedIn = page.querySelector("[data-user]")?.dataset.user === user;
    // Reloading leads through the login page and back here.
    if (response.ok && !signedIn) setTimeout(() => location.reload());
    return { page, address: new URL(response.url), ok: response.ok && signedIn };
  } catch {
    return { ok: false };
  }
}

async function perform(request) {
  const { url, body } = request.build();
  const from = here();
  body?.set("next", from);
  const { page, address, ok } = await load(url, body);
  pending.delete(request);
  const elsewhere = ok && address.pathname !== drawn.path;
  // If Back was pressed meanwhile, its own request will draw the page.
  if (ok && from === here()) adopt(page, address, elsewhere || !body);
  keepingFocus(() => {
    if (!elsewhere) merge(main, drawn.main.cloneNode(true));
    // Before the source goes with the rest of its page.
    announce(request.source.isConnected ? request.source : main, ok ? "accepted" : "refused", page);
    if (elsewhere) main.replaceChildren(...drawn.main.cloneNode(true).childNodes);
    announce(main, "drawn");
    for (const each of pending) each.preview?.();
  });
  if (elsewhere) scrollTo(0, 0);
  const unseen = [...main.querySelectorAll(":scope > .alert")].filter((alert) => alert.getBoundingClientRect().top < 0);
  if (ok && unseen.length) toast(unseen.map((alert) => alert.textContent).join(" "));
  return { page, ok };
}

/** Say whether a reply took the change without a warning. */
export const wentThrough = ({ page, ok = true }) => ok && !page.querySelector("main > :is(.alert-warning, .alert-error)");

function adopt(page, { pathname, search }, newEntry) {
  drawn = { address: pathname + search, path: pathname, main: page.querySelector("main") };
  if (drawn.address !== here()) history[newEntry ? "pushState" : "replaceState"](null, "", drawn.address);
  document.title = page.title;
}

/** If a change removes the focused element, focus its successor, or else what surrounded it. */
function keepingFocus(change) {
  const around = [];
  for (let each = document.activeElement; main.contains(each); each = each.parentElement) around.push(each);
  change();
  if (!around.length || document.activeElement !== document.body) return;
  const heir = around.map((each) => (each.isConnected ? each : document.getElementById(each.id))).find(Boolean);
  if (heir.tabIndex < 0) heir.tabIndex = -1;
  heir.focus({ preventScroll: true });
}

export const isPending = (test) => [...pending].some(test);

// Leaving would drop the changes that still wait, so a link waits for them, and anything else asks.
const unsaved = () => [...pending].filter((request) => request.preview);
on("click", "a[href]:not([data-edit], [data-discard], [href^='#'])", async (link, event) => {
  if (!unsaved().length || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  const replies = await Promise.all(unsaved().map((request) => request.reply));
  if (replies.every(wentThrough)) location.assign(link.href);
});
addEventListener("beforeunload", (event) => unsaved().length && event.preventDefault());

// Back and Forward show the browser's old copy of a page, and its old choice of filters.
async function refresh() {
  const { page, ok } = await send({ source: main, build: () => ({ url: here() }) });
  // Such as an issue that has been deleted since.
  if (page && !ok) location.reload();
  main.querySelector("form[data-auto]")?.reset();
}
addEventListener("popstate", () => here() !== drawn.address && refresh());
addEventListener("pageshow", ({ persisted }) => {
  const returned = persisted || performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  if (returned && main.querySelector(".issue, .issue-list, .board, .project-grid, .blank")) refresh();
});
