// The dialogs that stand before a physician's page until it is clear whose labels it takes.

import { SUBMIT } from "./outbox.js";
import { signIn } from "./sign-in.js";

const ended = document.getElementById("signed-out");
const leaving = document.getElementById("signing-out");
const unsent = document.getElementById("unsent");
const WHEN = new Intl.DateTimeFormat("en-US", { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });

function setOpen(dialog, open) {
  dialog.dataset.needed = open;
  if (open && !dialog.open) dialog.showModal();
  if (!open && dialog.open) dialog.close();
}

for (const dialog of [ended, leaving, unsent]) {
  dialog.addEventListener("cancel", (event) => event.preventDefault());
  // A browser closes a dialog on the second Escape, whatever the page says.
  dialog.addEventListener("close", () => setOpen(dialog, dialog.dataset.needed === "true"));
}

/** Covers the page once its sign-in has ended, or is to. `kept` says what is unsent, if anything is. */
export function showSignedOut(kept) {
  const waiting = ended.querySelector("[data-part=waiting]");
  waiting.hidden = !kept;
  waiting.textContent = `${kept} for ${signIn.name}, who will be asked to check what was not sent after signing in here.`;
  ended.querySelector("a").search = new URLSearchParams({ next: location.pathname });
  setOpen(leaving, signIn.leaving);
  setOpen(ended, !signIn.active && !signIn.leaving);
}

/** Lists the labels left from an earlier sign-in, for their owner to confirm or discard. */
export class UnsentLabels {
  #shown = [];
  #boxes = new Map();

  /** `onDecided(shown, confirmed)` gets the entries. A submit is never confirmed: it must be made on the transcript. */
  constructor(onDecided) {
    unsent.querySelector("[data-part=keep]").addEventListener("click", () => {
      const checked = [...this.#boxes].filter(([, box]) => box.checked);
      onDecided(this.#shown, checked.map(([entry]) => entry));
    });
    unsent.querySelector("[data-part=drop]").addEventListener("click", () => onDecided(this.#shown, []));
  }

  show(held) {
    if (JSON.stringify(held) !== JSON.stringify(this.#shown)) this.#list(held);
    setOpen(unsent, signIn.active && held.length > 0);
  }

  #list(held) {
    this.#shown = held;
    this.#boxes.clear();
    const labels = held.filter((entry) => entry.item !== SUBMIT);
    unsent.querySelector("[data-part=labels]").replaceChildren(...labels.map((entry) => this.#line(entry)));
    unsent.querySelector("[data-part=submit]").hidden = labels.length === held.length;
  }

  #line(entry) {
    const line = unsent.querySelector("template").content.firstElementChild.cloneNode(true);
    const where = entry.url === location.pathname ? "This transcript" : "A transcript that is not open";
    line.querySelector("strong").textContent = entry.words ?? `${entry.item}: ${entry.value}`;
    line.querySelector("small").textContent = `${where}, ${WHEN.format(entry.stamp)}`;
    this.#boxes.set(entry, line.querySelector("input"));
    return line;
  }
}
