// The review screen: wires keys and clicks to the controller, and swaps in the next transcript.

import { Controller } from "./controller.js";
import { openOutbox } from "./saving.js";
import { SIGNS_OF_USE, signIn } from "./sign-in.js";

const PREPARE_MS = 200; // once this transcript is on screen
const IDLE_MS = 120_000; // a long turn can be read for this long without touching anything
const KEYS_OFF = `sycoreview:keys-off:${signIn.user}`;
const holder = document.getElementById("main");
const keySwitch = () => document.getElementById("keys-on");

const chartsShown = new Set();
let controller;
let leaving = false;
let keysOn = true;
let prepareAgain = null; // after a request that was lost
const outbox = openOutbox({
  labels: true,
  showing: (url) => url === controller.answers.url && controller.answers.submitting,
  onOtherTab(entry) {
    controller.answers.accept(entry);
    controller.render();
  },
  onNotKept({ url, item }) {
    if (url !== controller.answers.url) return;
    delete controller.answers.evidence[item];
    controller.render();
  },
  onSubmitted(url, xhr) {
    if (url !== controller.answers.url) return;
    // A tab can send another tab's submit before it hears of it, and so without asking for the next transcript.
    const next = xhr.getResponseHeader("X-Next") ?? (controller.answers.submitting && controller.answers.next);
    if (xhr.status === 409) return controller.answers.submitting && controller.refused(xhr.responseText);
    leaving = xhr.status !== 200;
    if (leaving) return next ? location.assign(next) : location.reload();
    swapIn(xhr.responseText);
    if (next !== location.pathname) history.pushState(null, "", next);
  },
  onIdle() {
    prepareAgain?.();
    // Another tab sent this page's submit, and got the answer.
    if (!controller.answers.submitting || leaving || outbox.entries(controller.answers.url).length) return;
    leaving = true;
    location.assign(controller.answers.next);
  },
});

/** On a phone the chart fills the first screen, so one that has been shown word for word keeps only its heading. */
function markIfFamiliar(desk) {
  const chart = desk.querySelector(".beside .case").textContent;
  desk.classList.toggle("familiar", chartsShown.has(chart));
  chartsShown.add(chart);
}

/** Has the server get the next transcript ready. Its answer is the reviewer's progress. */
async function prepareNext(url, desk) {
  prepareAgain = null;
  const xhr = await signIn.post(url);
  const progress = new DOMParser().parseFromString(xhr?.responseText ?? "", "text/html").getElementById("progress");
  if (!desk.isConnected) return;
  if (progress) document.getElementById("progress").replaceChildren(...progress.childNodes);
  else prepareAgain = () => prepareNext(url, desk);
}

function openReview() {
  const desk = holder.querySelector(".desk");
  markIfFamiliar(desk);
  rememberKeys();
  controller = new Controller(desk, outbox);
  const { open, prepare } = controller.answers;
  if (open && prepare) setTimeout(() => prepareNext(prepare, desk), PREPARE_MS);
}

/** The page is not reloaded between transcripts, and the turns below the window are laid out after the first paint. */
function swapIn(html) {
  scrollTo(0, 0);
  holder.classList.add("arriving");
  holder.innerHTML = html;
  const progress = holder.querySelector("#progress");
  if (progress) document.getElementById("progress").replaceWith(progress);
  openReview();
  requestAnimationFrame(() => setTimeout(() => holder.classList.remove("arriving"), 50));
}

const actions = {
  back: () => controller.back(),
  undo: () => controller.undo(),
  repeat: () => controller.repeat(false),
  "repeat-all": () => controller.repeat(true),
  mention: () => controller.mention(),
  more: () => controller.reading.more(),
  skip: () => controller.editable && document.getElementById("skip").showModal(),
  tools: () => controller.dockTools(),
  note: () => controller.openNote(),
  evidence: () => controller.quoting.begin(),
  attach: (control) => controller.quoting.attach(control.dataset.to),
  detach: (control) => controller.quoting.detach(control.dataset.quote),
  "other-labels": () => controller.quoting.showOthers(),
  "stop-quoting": () => controller.quoting.cancel(),
  unfold: () => controller.unfold(),
  pass: () => controller.pass(),
  submit: () => controller.submit(),
  patient: (control) => controller.togglePatient(Number(control.closest(".turn").dataset.turn)),
};

function press(control) {
  const { action, flag, opens, jump } = control.dataset;
  if (opens) document.getElementById(opens).showModal();
  else if (flag) controller.quoting.attachToFlag(flag) || controller.flag(flag);
  else if (action) actions[action](control);
  else controller.jumpTo(jump);
}

function isOutside(dialog, { clientX, clientY }) {
  const { left, right, top, bottom } = dialog.getBoundingClientRect();
  return clientX < left || clientX > right || clientY < top || clientY > bottom;
}

document.addEventListener("click", (event) => {
  const { target, detail } = event;
  const control = target.closest("button:is([data-action], [data-flag], [data-opens], [data-jump])");
  // The offer to end appears as an option is tapped, and must not take the second half of a double tap.
  if (detail > 1 && target.closest(".ending")) return;
  if (control) {
    // After a click, or a dialog that it opened, Enter should still submit, and not press this button again.
    if (detail && !control.closest(".quoting")) controller.focus();
    press(control);
  } else if (target.matches(".option input")) {
    // The page moves under a double click, whose second half would label the next turn unread.
    if (detail > 1) {
      event.preventDefault();
      return controller.focus();
    }
    // Arrow keys within the group also click, with no detail, and must not move on.
    controller.answer(target.closest(".step").dataset.item, target.value, { moveOn: detail > 0 });
  } else if (target.closest("[data-speaker] .prose")) {
    controller.quoting.tap(event);
  } else if (target.matches("dialog:not(.gate)") && detail && isOutside(target, event)) {
    target.close();
  }
});

document.addEventListener("input", ({ target }) => {
  if (target.matches("#note, #reason")) controller.typed(target);
});

function keyInNote(event) {
  if (event.key !== "Escape" && (event.key !== "Enter" || event.shiftKey)) return;
  event.preventDefault();
  if (event.key === "Enter" && event.target.id === "reason") controller.submit();
  else controller.closeNote();
}

function actionFor({ key, shiftKey, target, repeat }) {
  const onRadio = target.matches("input");
  const onControl = target.matches("button, a, summary");
  const scrolls = controller.answers.open && !onRadio && !target.closest(".beside");
  if (key === "Enter") return !repeat && !onControl && (onRadio ? () => controller.confirm() : () => controller.enter());
  if (key === "ArrowUp" || key === "ArrowDown") return scrolls && (() => controller.arrow(key === "ArrowUp" ? -1 : 1));
  if (key === "ArrowRight") return scrolls && !repeat && !target.closest(".scroll") && controller.view.focused && (() => controller.togglePatient());
  // The browser's own paging would skip the lines that are behind the answers.
  const page = { " ": !onControl && (shiftKey ? -1 : 1), PageUp: -1, PageDown: 1 }[key];
  if (page !== undefined) return page && scrolls && controller.reading.inSight && (() => controller.reading.scroll(page));
  // A key that is held down must not label the whole transcript unread.
  if (!keysOn || repeat || key.length > 1) return null;
  if (/^[1-9]$/.test(key)) return () => controller.choose(Number(key));
  const name = CSS.escape(/[a-z]/i.test(key) && shiftKey ? `shift+${key.toLowerCase()}` : key.toLowerCase());
  const control = document.querySelector(`[data-key="${name}"]`);
  return control && (() => press(control));
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || document.querySelector("dialog[open]")) return;
  if (event.target.matches("textarea")) return keyInNote(event);
  if (!controller.quoting.isOpen && controller.beginsReason(event.key)) return controller.openNote(); // and the key is typed into it
  const action = controller.quoting.actionFor(event) ?? actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
});

function rememberKeys(change) {
  if (change) keysOn = keySwitch().checked;
  try {
    if (change) localStorage.setItem(KEYS_OFF, keysOn ? "" : "1");
    keysOn = !localStorage.getItem(KEYS_OFF);
  } catch {
    // Storage is blocked, so the choice lasts as long as the page.
  }
  keySwitch().checked = keysOn;
  document.body.classList.toggle("keys-off", !keysOn);
}
document.addEventListener("change", (event) => event.target === keySwitch() && rememberKeys(event));

for (const name of ["selectionchange", "pointerdown", "pointerup", "pointercancel", "mousedown", "click"]) {
  document.addEventListener(name, (event) => controller.quoting.hear(event));
}

function moved() {
  controller.reading.sayWhatIsBelow();
  controller.quoting.place();
}
for (const name of ["scroll", "resize"]) addEventListener(name, moved, { passive: true });
// The text moves without a scroll when its font arrives, and the bar grows when it has trouble to report.
const bar = document.querySelector(".review-top");
const sizes = new ResizeObserver(() => {
  document.documentElement.style.setProperty("--top", `${bar.offsetHeight}px`);
  controller.reading.sayWhatIsBelow();
});
[bar, holder].forEach((element) => sizes.observe(element));

let lastActive = Date.now();
for (const name of SIGNS_OF_USE) {
  addEventListener(name, () => (lastActive = Date.now()), { passive: true });
}
setInterval(() => {
  if (!document.hidden && controller.editable && Date.now() - lastActive < IDLE_MS) controller.answers.seconds += 1;
}, 1000);

// Going back must show the review as the server has it now, never a copy from before it was submitted.
addEventListener("popstate", () => location.pathname !== controller.answers.url && location.reload());
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
history.scrollRestoration = "manual";

openReview();
outbox.send();
