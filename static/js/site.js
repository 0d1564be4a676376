// Small conveniences for ordinary pages.

document.querySelector("[data-error-summary]")?.focus();
document.querySelector(".tabs [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-submits]")) target.form.requestSubmit();
});

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copies]");
  if (!button) return;
  const field = document.getElementById(button.dataset.copies);
  field.select();
  // Over plain HTTP there is no clipboard, but the text is selected.
  await navigator.clipboard?.writeText(field.value);
  button.textContent = navigator.clipboard ? "Copied" : "Now copy it";
});

document.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-ticks]")) return;
  for (const box of target.form.querySelectorAll(`[name="${target.dataset.ticks}"]`)) box.checked = target.value === "all";
  target.form.dispatchEvent(new Event("input"));
});

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirms;
  if (question && !confirm(question)) event.preventDefault();
});

// A page that polls would otherwise show its last state forever once the sign-in expires.
document.addEventListener("htmx:responseError", ({ detail }) => {
  if (detail.xhr.status === 401) location.reload();
});

// So that coming back from a transcript finds the same filters.
document.addEventListener("htmx:afterOnLoad", ({ target, detail }) => {
  if (target.matches("[data-keeps-address]") && detail.successful) history.replaceState(null, "", detail.xhr.responseURL);
});

// The server does not know the reader's time zone. These match the formats of its `moment` filter.
const DAY = { year: "numeric", month: "short", day: "numeric" };
const CLOCK = { hour: "2-digit", minute: "2-digit", hourCycle: "h23", timeZoneName: "short" };
const MOMENTS = { day: DAY, clock: CLOCK, minute: { ...DAY, ...CLOCK }, second: { ...DAY, ...CLOCK, second: "2-digit" } };

function showLocalTimes() {
  for (const time of document.querySelectorAll("time[data-shows]")) {
    time.textContent = new Date(time.dateTime).toLocaleString("en-US", MOMENTS[time.dataset.shows]);
  }
}

showLocalTimes();
document.addEventListener("htmx:afterSwap", showLocalTimes);
