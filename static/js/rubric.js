// The rubric editor. The server does the editing; this keeps the draft safe, places the focus and works the preview.

import { Shelf } from "./review/shelf.js";

const editor = () => document.getElementById("editor");
const drafts = new Shelf("rubric-draft ");
const { keptAs } = editor().dataset;
const OF_THE_DRAFT = /^(draft|based_on|opened|part-.*)$/;

// A draft outlives a reload, a visit to another page and the end of a sign-in.

function shelve(isChanged) {
  const fields = [...new FormData(editor())].filter(([name]) => OF_THE_DRAFT.test(name));
  if (isChanged) drafts.put(keptAs, fields);
  else drafts.remove(keptAs);
}

function resume() {
  const fields = drafts.all().get(keptAs);
  if (!fields) return;
  const values = { do: "resume" };
  for (const [name, value] of fields) values[name] = [...(values[name] ?? []), value];
  htmx.ajax("POST", editor().action, { source: editor(), values });
}

document.addEventListener("DOMContentLoaded", resume);

document.addEventListener("input", ({ target }) => {
  if (!target.closest(".open-part")) return;
  shelve(true);
  document.getElementById("undo")?.closest("[data-notices]").remove(); // it would now undo this typing too
});

// Whatever was typed while the whole form is being replaced would be lost.
document.addEventListener("htmx:beforeSend", ({ target }) => {
  if (target === editor()) target.inert = true;
});

document.addEventListener("htmx:beforeOnLoad", ({ detail }) => {
  if (detail.xhr.getResponseHeader("HX-Redirect")) shelve(false); // it has been saved
});

function sayTrouble({ detail: { xhr } }) {
  const isExplained = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  const notice = editor().querySelector("[data-trouble]");
  notice.textContent = isExplained ? xhr.responseText : "That did not go through. Your draft is still here, so try again.";
  notice.hidden = false;
  editor().inert = false;
}

for (const failure of ["responseError", "sendError", "timeout"]) document.addEventListener(`htmx:${failure}`, sayTrouble);

function placeFocus(form) {
  const named = document.getElementById(form.dataset.focus);
  const candidates = [
    form.querySelector(".open-part [aria-invalid=true]"),
    form.querySelector("[data-error-summary]"),
    named?.disabled ? named.parentElement.querySelector(":enabled") : named,
    form.querySelector(".open-part :is(input, textarea)"),
    form.querySelector("[data-start], .views [aria-current]"),
  ];
  candidates.find(Boolean)?.focus();
}

document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target !== editor()) return;
  document.querySelector("main > .notice")?.remove(); // of the last save
  shelve("changed" in target.dataset);
  placeFocus(target);
  applyConditions();
});

// In the preview, a question is grayed out until the answers that it depends on are given.
function applyConditions() {
  for (const asked of document.querySelectorAll("[data-shown-if]")) {
    const { question, values } = JSON.parse(asked.dataset.shownIf);
    const within = asked.closest("[data-preview-turn]") ?? editor();
    const given = within.querySelectorAll(`[name$=":${CSS.escape(question)}"]:checked:enabled`);
    asked.querySelector("fieldset").disabled = ![...given].some((input) => values.includes(input.value));
  }
}

document.addEventListener("change", applyConditions);
