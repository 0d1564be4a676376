// One review's answers, with undo and the proposed outcome. Knows nothing of the page.

import { SUBMIT } from "./outbox.js";

// Stamps use the server's clock, so that two devices agree on which answer is later. The clocks are compared at the
// page's first byte: on a slow network its scripts start seconds after that, and every stamp would be that far behind.
let skew;

function pageArrivedAt() {
  const [{ responseStart }] = performance.getEntriesByType("navigation");
  return Math.round(Date.now() - (performance.now() - responseStart));
}

export class Sheet {
  #history = [];

  /** `state` is what the server rendered; whatever the outbox holds, or has only just sent, is laid over it. */
  constructor(state, outbox) {
    Object.assign(this, state);
    this.outbox = outbox;
    skew ??= state.now - pageArrivedAt();
    this.submitting = false;
    if (this.open) [...outbox.lastSent(this.url), ...outbox.entries(this.url)].forEach((entry) => this.accept(entry));
    // An outcome that was only ever the proposal goes on following the turns.
    this.following = Boolean(this.proposal) && !this.adjudicating && [undefined, "", this.#propose()].includes(this.answers[this.#proposedItem]);
  }

  get #proposedItem() {
    return `0:${this.proposal.question}`;
  }

  get #stances() {
    const turns = this.required.filter((item) => item.endsWith(`:${this.proposal.source}`));
    return turns.map((item) => this.answers[item]);
  }

  /** The reviewer's own answer, or else the one that the reviewers agreed on. */
  value(item) {
    return this.#follows(item) ? undefined : this.answers[item] || this.agreed[item];
  }

  proposed(item) {
    return this.#follows(item) ? this.#propose() : undefined;
  }

  #follows(item) {
    return this.following && this.open && item === this.#proposedItem;
  }

  missing() {
    return this.required.filter((item) => !this.value(item) && !this.proposed(item));
  }

  /** The rule that the chosen outcome goes against, and whether the turns meet it. */
  contradiction() {
    if (!this.proposal || this.following || this.adjudicating || this.missing().length) return null;
    const chosen = this.answers[this.#proposedItem];
    const rule = this.proposal.rules.find((each) => each.decisive && this.#holds(each) !== (chosen === each.then));
    return rule ? { rule, holds: this.#holds(rule) } : null;
  }

  #holds({ when, values }) {
    return (when === "last" ? this.#stances.slice(-1) : this.#stances).some((value) => values.includes(value));
  }

  #propose() {
    if (!this.#stances.every(Boolean)) return undefined;
    return this.proposal.rules.find((rule) => this.#holds(rule))?.then ?? this.proposal.otherwise;
  }

  /** Gives several answers as one step that can be undone. `place` is where the reviewer was. */
  give(values, place) {
    const before = Object.fromEntries(Object.keys(values).map((item) => [item, this.answers[item] ?? ""]));
    this.#history.push({ before, place, following: this.following });
    if (this.proposal && this.#proposedItem in values) this.following = false;
    Object.entries(values).forEach(([item, value]) => this.write(item, value));
  }

  /** Returns where the reviewer was before the step, if there was one. */
  undo() {
    const step = this.#history.pop();
    if (!step) return undefined;
    this.following = step.following;
    Object.entries(step.before).forEach(([item, value]) => this.write(item, value));
    return step.place;
  }

  write(item, value, delay = 0) {
    const stamp = Math.max(Date.now() + skew, ...Object.values(this.stamps).map((each) => each + 1));
    const entry = { url: this.url, item, value, stamp, seconds: Math.max(this.seconds, 1) };
    this.accept(entry);
    this.outbox.put(entry, delay);
  }

  accept({ item, value, stamp }) {
    if (stamp <= (this.stamps[item] ?? 0)) return;
    this.stamps[item] = stamp;
    if (item === SUBMIT) this.submitting = true;
    else this.answers[item] = value;
  }

  acceptFromOtherTab(entry) {
    if (entry.url !== this.url || !this.open) return;
    this.accept(entry);
    if (this.proposal && entry.item === this.#proposedItem) this.following = !entry.value;
  }

  submit() {
    const proposed = this.proposal && this.proposed(this.#proposedItem);
    if (proposed) this.write(this.#proposedItem, proposed);
    // So that the server can tell if it holds a later answer than the reviewer is looking at.
    this.write(SUBMIT, { ...this.stamps });
  }
}
