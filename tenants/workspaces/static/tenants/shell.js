// What every page gets: the theme, local times, menus, confirmations and failed requests.
// It is loaded before the body, so that a dark page never flashes light.
(() => {
  const on = document.addEventListener.bind(document);

  const root = document.documentElement;
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const applyTheme = () => {
    root.dataset.bsTheme = localStorage.getItem("theme") ?? (prefersDark.matches ? "dark" : "light");
  };
  applyTheme();
  prefersDark.addEventListener("change", applyTheme);

  let toastTimer;
  const toast = (text) => {
    const box = document.getElementById("toast");
    box.textContent = text;
    clearTimeout(toastTimer);
    toastTimer = setTimeout(() => box.replaceChildren(), 2000 + 60 * text.length);
  };
  on("toast", (event) => toast(event.detail));

  const UNITS = { day: 86400, hour: 3600, minute: 60 };
  const relative = new Intl.RelativeTimeFormat("en", { style: "narrow" });
  const ago = (moment) => {
    const seconds = (moment - Date.now()) / 1000;
    if (Math.abs(seconds) > 30 * UNITS.day) return undefined;
    const unit = Object.keys(UNITS).find((name) => Math.abs(seconds) >= UNITS[name]);
    return unit ? relative.format(Math.trunc(seconds / UNITS[unit]), unit) : "just now";
  };
  const localiseTimes = () => {
    const timeZone = document.querySelector("[data-time-zone]")?.dataset.timeZone || undefined;
    const exact = new Intl.DateTimeFormat(undefined, { timeZone, dateStyle: "medium", timeStyle: "short" });
    const day = new Intl.DateTimeFormat(undefined, { timeZone, dateStyle: "medium" });
    // A bare day is parsed as midnight UTC, and is that day in every zone.
    const bareDay = new Intl.DateTimeFormat(undefined, { timeZone: "UTC", dateStyle: "medium" });
    for (const time of document.querySelectorAll("time[data-day]")) {
      time.textContent = bareDay.format(new Date(time.dateTime));
    }
    for (const time of document.querySelectorAll("time[datetime*=T]:not([title])")) {
      const moment = new Date(time.dateTime);
      time.title = exact.format(moment);
      time.textContent = "relative" in time.dataset ? (ago(moment) ?? day.format(moment)) : time.title;
    }
  };
  on("htmx:load", localiseTimes);
  on("drawn", localiseTimes);

  const openMenus = () => document.querySelectorAll("details.menu[open]");
  on("keydown", (event) => {
    if (event.key !== "Escape") return;
    for (const menu of openMenus()) {
      menu.open = false;
      menu.querySelector("summary").focus();
    }
  });

  on("click", async ({ target }) => {
    for (const menu of openMenus()) menu.open = menu.contains(target);
    if (target.closest("[data-theme-switch]")) {
      localStorage.setItem("theme", root.dataset.bsTheme === "dark" ? "light" : "dark");
      applyTheme();
    }
    const copy = target.closest("[data-copy]");
    if (copy) {
      await navigator.clipboard.writeText(copy.dataset.copy);
      toast("Copied.");
    }
  });

  // In the capture phase, so that it comes before htmx.
  on("submit", (event) => {
    const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
    if (question && !confirm(question)) {
      event.preventDefault();
      event.stopPropagation();
    }
  }, true);

  // A second click while the first is on its way sends nothing. The page may stay, as for a
  // download, so the button is released after a while.
  addEventListener("submit", (event) => {
    const form = event.target;
    if (event.defaultPrevented || form.method !== "post") return;
    const pressed = event.submitter ?? form;
    if (pressed.ariaBusy) return event.preventDefault();
    pressed.ariaBusy = true;
    const release = () => (pressed.ariaBusy = null);
    setTimeout(release, 5000);
    addEventListener("pagehide", release, { once: true });
    // Drafts are kept there.
    if ("signOut" in form.dataset) sessionStorage.clear();
  });

  on("htmx:beforeSwap", ({ detail }) => {
    // A poll that was led elsewhere, as after signing out, has no part of this page to show.
    const { verb, triggeringEvent, path } = detail.requestConfig;
    const led = new URL(detail.xhr.responseURL).pathname !== new URL(path, location).pathname;
    if (verb === "get" && !triggeringEvent && led) {
      detail.shouldSwap = false;
      return location.reload();
    }
    if (detail.isError) explain(detail.requestConfig.elt, new DOMParser().parseFromString(detail.xhr.responseText, "text/html"));
  });
  on("htmx:sendError", ({ detail }) => explain(detail.requestConfig.elt));
  on("refused", ({ target, detail }) => explain(target, detail));

  // A refusal leaves the page as it is, with what was typed, and gives the reason in the form.
  const explain = (source, reply) => {
    const reason = reply ? reasonIn(reply) : "The server cannot be reached. Check your connection and try again.";
    const box = source.closest("form")?.querySelector("[data-error]");
    if (!box) return toast(reason);
    Object.assign(box, { textContent: reason, hidden: false });
    box.scrollIntoView({ block: "nearest" });
  };
  const reasonIn = (reply) => {
    const text = reply.body.textContent;
    const reason = text.startsWith('{"') ? JSON.parse(text).detail : reply.querySelector("[data-error]:not([hidden]), .empty-subtitle")?.textContent;
    return reason?.trim() || "That did not work. Try again in a moment.";
  };
})();
