// While a form waits for an import or a deletion, it shows how far that has got.

const EVERY_MS = 1000;

for (const place of document.querySelectorAll(".job-progress")) {
  const form = place.closest("form");
  let timer;

  async function look() {
    const asked = timer;
    const response = await fetch(place.dataset.address, { headers: { "HX-Request": "true" } }).catch(() => null);
    const part = response?.ok ? await response.text() : "";
    if (asked === timer) place.innerHTML = part.trim();
  }

  function stop() {
    clearInterval(timer);
    timer = undefined;
    place.replaceChildren();
  }

  function start() {
    stop();
    timer = setInterval(look, EVERY_MS);
  }

  form.addEventListener(form.hasAttribute("hx-post") ? "htmx:beforeSend" : "submit", start);
  form.addEventListener("htmx:afterRequest", stop);
  window.addEventListener("pagehide", stop);
}
