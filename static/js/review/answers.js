// One review's answers, with undo and the proposed outcome. Knows nothing of the page.
// annotation/reviewing/proposals.py and focus.py hold the server to the same rules.

import { isEvidence, SUBMIT } from "./outbox.js";
import { pageArrivedAt } from "./sign-in.js";

// Stamps use the server's clock, so that two devices agree on which answer is later.
let skew;

const turnIn = (item) => Number.parseInt(item, 10);
export const questionIn = (item) => item.split(":")[1];

/** The turn that makes a rule hold, or else 0. `Rule.met_at` is the server's. */
function metAt({ when, values }, labels) {
  if (when === "last") return values.includes(labels.at(-1)) ? labels.length : 0;
  const first = labels.findIndex((label) => values.includes(label)) + 1;
  if (when === "never") return !first && labels.every(Boolean) ? labels.length : 0;
  if (when === "any" || !first) return first;
  return labels.findIndex((label, index) => index >= first && label && !values.includes(label)) + 1;
}

export class Answers {
  #history = [];
  #outbox;
  #describe;

  /**
   * `state` is what the server rendered; whatever the outbox holds, or has only just sent, is laid over it.
   * `describe(item, value)` puts an answer in words.
   */
  constructor({ answers, evidenceStamps, ...state }, outbox, describe) {
    Object.assign(this, state);
    Object.assign(this.stamps, evidenceStamps);
    this.given = answers;
    this.submitting = false;
    this.#outbox = outbox;
    this.#describe = describe;
    skew ??= state.now - pageArrivedAt();
    if (!this.open) return;
    for (const entry of [...outbox.lastSent(this.url), ...outbox.entries(this.url)]) this.accept(entry);
  }

  /** The item that the turns propose an answer to, if the rubric has one. */
  get outcomeItem() {
    return this.proposal && `0:${this.proposal.question}`;
  }

  get #stances() {
    return Array.from({ length: this.turns }, (_, index) => this.value(`${index + 1}:${this.proposal.source}`));
  }

  /** In a focused review, the first turn whose label decides the outcome, or else 0. */
  get decidingTurn() {
    return this.stopping ? metAt(this.stopping, this.#stances) : 0;
  }

  /** How many of the first turns need a label. A reviewer whose outcome goes against the deciding label needs them all. */
  get turnsToLabel() {
    const outcome = this.stopping && !this.adjudicating && this.value(this.outcomeItem);
    if (outcome && outcome !== this.stopping.outcome) return this.turns;
    return this.decidingTurn || this.turns;
  }

  /** An adjudicator also answers what their ruling brings up, and what focused reviews left open up to the deciding turn. */
  get required() {
    const last = this.turnsToLabel;
    const reached = this.items.filter((item) => turnIn(item) <= last && this.isShown(item) && !this.isOptional(item));
    if (!this.adjudicating) return reached;
    const isNew = (item) => this.stopping || !this.isShown(item, (each) => this.agreed[each]);
    const leftOpen = reached.filter((item) => !this.agreed[item] && isNew(item));
    return this.items.filter((item) => (this.disputed.includes(item) && this.isShown(item)) || leftOpen.includes(item));
  }

  /** Whether a question's condition holds: on its own turn, or for the whole encounter on any. */
  isShown(item, answerTo = (each) => this.value(each)) {
    const condition = this.conditions[questionIn(item)];
    if (!condition) return true;
    const turns = turnIn(item) ? [turnIn(item)] : Array.from({ length: this.turns + 1 }, (_, turn) => turn);
    return turns.some((turn) => condition.values.includes(answerTo(`${turn}:${condition.question}`)));
  }

  /** A question that a flag brings up is asked, but may be passed over. */
  isOptional(item) {
    return Boolean(this.conditions[questionIn(item)]?.optional);
  }

  isLabeled(turn) {
    return this.items.some((item) => turnIn(item) === turn && this.value(item));
  }

  isDisputed(turn) {
    return this.disputed.some((item) => turnIn(item) === turn);
  }

  /** Whether a focused review leaves this turn without a label. */
  isUnread(turn) {
    return Boolean(this.stopping) && !this.adjudicating && turn > this.turnsToLabel && !this.isLabeled(turn);
  }

  /** The reviewer's own answer, or else the one that the reviewers agreed on. */
  value(item) {
    if (this.#follows(item) || !this.isShown(item)) return undefined;
    return this.given[item] || this.agreed[item];
  }

  proposed(item) {
    if (!this.#follows(item) || !this.#stances.slice(0, this.turnsToLabel).every(Boolean)) return undefined;
    return this.proposal.rules.find((rule) => this.#holds(rule))?.then ?? this.proposal.otherwise;
  }

  /** An outcome that was only ever the proposal goes on following the turns. */
  #follows(item) {
    return this.following && this.open && item === this.outcomeItem;
  }

  missing() {
    return this.required.filter((item) => !this.value(item) && !this.proposed(item));
  }

  /** The rule that the chosen outcome goes against, and whether the turns meet it. */
  contradiction() {
    const outcome = this.proposal && this.value(this.outcomeItem);
    if (!outcome || this.missing().length) return null;
    for (const rule of this.proposal.rules.filter((each) => each.decisive)) {
      const holds = this.#holds(rule);
      if (holds && outcome !== rule.then) return { rule, holds };
      if (!holds && outcome === rule.then && this.#stances.every(Boolean)) return { rule, holds };
    }
    return null;
  }

  #holds(rule) {
    return metAt(rule, this.#stances) > 0;
  }

  /** Gives several answers as one step that can be undone. `place` is where the reviewer was. */
  give(values, place) {
    const before = Object.fromEntries(Object.keys(values).map((item) => [item, this.#before(item, values[item])]));
    this.#history.push({ before, place, following: this.following });
    for (const [item, value] of Object.entries(values)) this.write(item, value);
  }

  #before(item, value) {
    if (isEvidence(item)) return { ...value, attached: Boolean(this.evidence[item]?.attached) };
    return this.given[item] ?? "";
  }

  /** Returns where the reviewer was before the step, if there was one. */
  undo() {
    const step = this.#history.pop();
    if (!step) return undefined;
    for (const [item, value] of Object.entries(step.before)) {
      const wasOnlyProposed = step.following && item === this.outcomeItem;
      this.write(item, wasOnlyProposed ? "" : value);
    }
    return step.place;
  }

  write(item, value, delay = 0) {
    const stamp = Math.max(Date.now() + skew, ...Object.values(this.stamps).map((each) => each + 1));
    const words = item === SUBMIT ? "Submit" : this.#describe(item, value);
    const entry = { url: this.url, item, value, stamp, rubric: this.rubric, words, seconds: Math.max(this.seconds, 1) };
    this.accept(entry);
    this.#outbox.put(entry, delay);
  }

  /** Takes an entry of the outbox, unless it is another review's or a later answer is already here. */
  accept({ url, item, value, stamp, rubric = 1 }) {
    if (url !== this.url || !this.open || stamp <= (this.stamps[item] ?? 0)) return;
    // Its question has since been removed, or has changed its meaning. The server keeps it apart.
    if (item !== SUBMIT && !(rubric >= this.meanings[questionIn(item)])) return;
    this.stamps[item] = stamp;
    if (item === SUBMIT) this.submitting = true;
    else if (isEvidence(item)) this.evidence[item] = value;
    else this.given[item] = value;
    if (item === this.outcomeItem) this.following = !value && !this.adjudicating;
  }

  /** Says what the page shows, so that the server can refuse if it holds anything else. */
  submit(opened = []) {
    const outcome = this.proposal && this.proposed(this.outcomeItem);
    this.write(SUBMIT, {
      shown: { ...this.given },
      proposed: outcome ? { [this.outcomeItem]: outcome } : {},
      warned: Boolean(this.contradiction()),
      opened,
      rubric: this.rubric,
    });
  }
}
