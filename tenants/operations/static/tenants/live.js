// Refresh the live part of a console page, keeping the keyboard focus where it is.
(() => {
  const live = document.getElementById("live");
  if (!live.dataset.refresh) return;
  // By where a control leads, since its place on the page can change.
  const identity = (control) => control.id || control.getAttribute("href") || control.ariaLabel;
  const alike = (name) => [...live.querySelectorAll("a, input, [tabindex]")].filter((each) => identity(each) === name);

  const refresh = async () => {
    const reply = await fetch(location, { redirect: "manual" }).catch(() => undefined);
    if (!reply || reply.status >= 500) return;
    // Signed out, no longer an operator, or looking at a workspace that has gone.
    if (!reply.ok) return location.reload();
    // Only the live part is parsed: the policy for this page applies to whatever a script parses.
    const part = (await reply.text()).split("<!-- live -->")[1];
    const name = live.contains(document.activeElement) && identity(document.activeElement);
    const place = alike(name).indexOf(document.activeElement);
    live.innerHTML = part;
    if (name) (alike(name)[place] ?? alike(name)[0] ?? live).focus({ preventScroll: true });
  };
  setInterval(() => document.hidden || refresh(), 1000 * live.dataset.refresh);
})();
