// Send the forms under data-live, and the filters, without leaving the page.
import { on } from "./page.js";
import { isPending, send, wentThrough } from "./requests.js";

const LIVE = "form[method=post]:is([data-live], [data-live] *)";
const entered = (field) => (field.type === "checkbox" ? field.checked : field.value);
const entries = (form) => new Map([...form.elements].filter((field) => field.name && field.type !== "hidden").map((field) => [field, entered(field)]));
// For each form, what its fields held when it was last sent, and its last submission.
const sent = new WeakMap();
const last = new WeakMap();

on("submit", LIVE, (form, event) => {
  event.preventDefault();
  const { name, value } = event.submitter ?? {};
  const content = JSON.stringify([name, value, ...entries(form).values()]);
  // A double click.
  if (isPending((request) => request === last.get(form) && request.content === content)) return;
  const menu = (event.submitter ?? form).closest("details.menu");
  if (menu) {
    menu.open = false;
    menu.querySelector("summary").focus();
  }
  form.querySelector("[data-error]")?.setAttribute("hidden", "");
  const build = () => {
    const body = new FormData(form);
    if (name) body.append(name, value);
    sent.set(form, entries(form));
    return { url: form.getAttribute("action") ?? location.href, body };
  };
  last.set(form, { source: form, content, build, preview: () => ((menu ?? form).ariaBusy = true) });
  send(last.get(form));
});

// Clear what was saved, and keep what has been entered since. After a warning, keep everything.
on("accepted", LIVE, (form, { detail: page }) => {
  if (!wentThrough({ page })) return;
  const before = sent.get(form);
  const since = [...entries(form)].filter(([field, now]) => before.has(field) && now !== before.get(field));
  form.reset();
  for (const [field, now] of since) {
    const saved = before.get(field);
    if (field.type === "checkbox") field.checked = now;
    else if (field.type === "textarea" && now.startsWith(saved)) field.value = now.slice(saved.length);
    else if (field.type !== "file") field.value = now;
    field.dispatchEvent(new Event("input", { bubbles: true }));
  }
  if (!since.length && form.contains(document.activeElement)) form.querySelector("[autofocus]")?.focus();
});

on("change", "[data-auto] select", (select) => select.form.requestSubmit());
on("submit", "form[data-auto]", (form, event) => {
  event.preventDefault();
  // A request that still waits will carry this choice too.
  if (isPending((request) => request.source === form && !request.started)) return;
  send({
    source: form,
    build() {
      this.started = true;
      return { url: `${location.pathname}?${new URLSearchParams(new FormData(form))}` };
    },
  });
});
on("refused", "form[data-auto]", (form) => form.reset());
