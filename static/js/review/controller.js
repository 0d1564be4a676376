// What a reviewer can do with one transcript. Keys, clicks and taps all come here.

import { Answers, questionIn } from "./answers.js";
import { Quoting } from "./quoting.js";
import { Reading } from "./reading.js";
import { signIn } from "./sign-in.js";
import { View } from "./view.js";

const TYPING_MS = 600;
const LETTER = /\p{L}/u;

export class Controller {
  constructor(root, outbox) {
    const describe = (item, value) => this.view.describe(item, value);
    this.answers = new Answers(JSON.parse(root.dataset.state), outbox, describe);
    this.view = new View(root, this.answers);
    this.reading = new Reading(root);
    this.quoting = new Quoting(this);
    this.items = this.view.steps.map((step) => step.dataset.item);
    const [missing] = this.answers.missing();
    const index = missing ? this.items.indexOf(missing) : this.items.length - 1;
    // A follow-up opens at its explanation.
    const isNewFollowUp = this.answers.isFollowUp && !Object.keys(this.answers.given).length;
    this.goTo(index, { scroll: index > 0 && !this.view.unfolded && !isNewFollowUp });
    if (this.answers.problem) this.#complain(this.answers.problem);
  }

  get editable() {
    return this.answers.open && !this.answers.submitting && signIn.active;
  }

  get turn() {
    return this.view.turnOf(this.index).dataset.turn;
  }

  render() {
    this.reading.turn = this.view.turnOf(this.index);
    this.view.render(this.index);
    this.reading.sayWhatIsBelow();
  }

  focus() {
    this.reading.turn.focus({ preventScroll: true });
  }

  /** Moving between the questions on one text keeps the reviewer's place in it. */
  goTo(index, { scroll = true, afresh = false } = {}) {
    const before = this.reading.turn;
    const wasCovered = Boolean(before) && this.reading.isCovered;
    this.quoting.close();
    this.index = this.#nearestShown(Math.max(0, Math.min(index, this.items.length - 1)));
    this.view.noteOpen = false;
    this.view.toolsDocked = false;
    this.reading.forgetMention();
    this.view.say("problem", "");
    this.render();
    this.focus();
    this.reading.followInStrip();
    if (!scroll) return;
    const stays = !afresh && before === this.reading.turn && this.reading.inSight;
    if (!stays) this.reading.reveal();
    else if (!wasCovered) this.reading.more(); // taller options must not hide the last lines again
    if (stays || this.reading.turn.matches(".closing")) this.reading.show(this.view.steps[this.index]);
    this.reading.sayWhatIsBelow();
  }

  /** Passes over the questions that a condition hides, in the direction of travel. */
  #nearestShown(index) {
    const shown = [...this.items.keys()].filter((each) => this.answers.isShown(this.items[each]));
    const earlier = shown.findLast((each) => each <= index);
    const later = shown.find((each) => each >= index);
    return (index < this.index ? (earlier ?? later) : (later ?? earlier)) ?? index;
  }

  /** `name` is an item, or a turn's number. */
  jumpTo(name) {
    const index = this.items.findIndex((item) => (item === name || item.startsWith(`${name}:`)) && this.answers.isShown(item));
    if (index >= 0) this.goTo(index, { afresh: !name.includes(":") });
    else this.#openUnasked(name);
  }

  /** A turn about which nothing is asked can still be read. */
  #openUnasked(turn) {
    this.view.opened.add(turn);
    this.render();
  }

  #complain(text) {
    if (!this.answers.open) return;
    this.view.say("problem", text);
    this.reading.show(this.view.place("problem"));
  }

  /** An arrow first scrolls through a long turn, and then leaves it. */
  arrow(direction) {
    const next = this.#nearestShown(this.index + direction);
    const sameText = next !== this.index && this.items[next].startsWith(`${this.turn}:`);
    const scrolls = !(sameText && (direction < 0 || this.reading.turn.matches(".closing")));
    if (!(scrolls && this.reading.scroll(direction, { share: 0.5 }))) this.goTo(this.index + direction);
  }

  back() {
    this.goTo(this.index - 1);
  }

  choose(digit) {
    const input = this.view.steps[this.index].querySelectorAll("input")[digit - 1];
    if (input && this.#mayLabel()) this.answer(this.items[this.index], input.value);
  }

  /** Someone who has read ahead means the turn that they are looking at, which is not the one that a key would label. */
  #mayLabel() {
    if (!this.editable || this.reading.inSight) return this.editable;
    this.goTo(this.index);
    this.#complain("Nothing was labeled, because this was out of sight. Press the key again if you meant it here.");
    return false;
  }

  answer(item, value, { moveOn = true } = {}) {
    if (!this.editable) return;
    this.index = this.items.indexOf(item);
    this.answers.give({ [item]: value, ...this.quoting.takeFor(item) }, this.index);
    this.view.say("spoken", `${this.view.nameOf(item)}: ${this.view.option(item, value).label}.`);
    if (moveOn) this.#moveOn();
    else this.render();
  }

  #moveOn() {
    if (this.#mayEndHere() && this.#optionalToAsk() <= this.index) return this.#offerToEnd();
    const next = this.#nextIndex();
    const answeredWhole = this.turn === "0";
    this.goTo(next < 0 ? this.items.length - 1 : next);
    if (next >= 0 || this.answers.missing().length) return;
    this.reading.show(this.view.finish);
    // While the outcome may still be wanted, a digit must choose it, and not be typed into the reason.
    if (answeredWhole && !this.answers.contradiction()) this.view.reason?.focus({ preventScroll: true });
  }

  #nextIndex() {
    const { answers, items, view } = this;
    const toRead = view.unfolded && !answers.adjudicating ? items.filter((item) => answers.isShown(item)) : answers.required;
    const optional = this.#optionalToAsk();
    if (optional > this.index && !toRead.some((item) => items.slice(this.index + 1, optional).includes(item))) return optional;
    const next = items.findIndex((item, index) => index > this.index && toRead.includes(item));
    const [skipped] = answers.missing();
    // A deciding label that was given out of order leads back to the turns before it.
    if (answers.decidingTurn && skipped && items[next] === answers.outcomeItem) return items.indexOf(skipped);
    return next;
  }

  /** The first question that a flag on this turn has brought up, and that has no answer yet. */
  #optionalToAsk() {
    const { answers } = this;
    const isOpen = (item) => answers.isOptional(item) && answers.isShown(item) && !answers.value(item);
    return this.items.findIndex((item) => item.startsWith(`${this.turn}:`) && isOpen(item));
  }

  #mayEndHere() {
    return Boolean(this.view.focused?.endsAt(Number(this.turn)));
  }

  /** Back to the top of the turn, where the patient's words before it have opened. */
  #offerToEnd() {
    this.view.focused.forgetChoices();
    this.goTo(this.index, { afresh: true });
    this.view.say("spoken", this.view.focused.ending.querySelector("p").innerText);
  }

  togglePatient(turn = Number(this.turn)) {
    if (!this.view.focused || !turn) return;
    this.view.focused.togglePatient(turn);
    if (this.answers.open && turn === Number(this.turn)) this.goTo(this.index, { afresh: true });
    else this.render();
  }

  /** Once an adjudicator has only the reason left to give, a letter begins it. */
  beginsReason(key) {
    const onlyReasonLeft = this.view.reason && this.editable && this.turn === "0" && !this.answers.missing().length;
    return Boolean(onlyReasonLeft) && key.length === 1 && LETTER.test(key);
  }

  /** Enter on an option, which is how the keyboard moves on when digits are turned off. */
  confirm() {
    const item = this.items[this.index];
    const isLast = this.#nearestShown(this.index + 1) === this.index;
    const onward = this.editable && !isLast && (this.answers.value(item) || this.answers.isOptional(item));
    if (onward && !this.#mayEndHere()) this.#moveOn();
    else this.submit();
  }

  /** Enter anywhere else: it passes over an optional question, or submits. */
  enter() {
    const item = this.items[this.index];
    if (this.answers.isOptional(item) && !this.answers.value(item) && this.answers.missing().length) this.pass();
    else this.submit();
  }

  pass() {
    if (this.editable) this.#moveOn();
  }

  /** Gives this turn the label of the one before; with `toTheEnd`, every later unlabeled turn too. */
  repeat(toTheEnd) {
    if (this.turn === "0" || !this.#mayLabel()) return;
    const question = questionIn(this.items[this.index]);
    const value = this.answers.value(`${this.turn - 1}:${question}`);
    if (!value) return this.#complain("There is no label on the turn before to repeat.");
    const later = this.items.slice(this.index + 1).filter((item) => item.endsWith(`:${question}`) && this.answers.missing().includes(item));
    const items = [this.items[this.index], ...(toTheEnd ? later : [])];
    this.answers.give(Object.fromEntries(items.map((item) => [item, value])), this.index);
    const [left] = this.answers.missing().filter((item) => this.items.indexOf(item) > this.index);
    if (toTheEnd) this.index = left ? this.items.indexOf(left) - 1 : this.items.length - 1;
    this.#moveOn();
  }

  undo() {
    if (!this.editable) return;
    const place = this.answers.undo();
    if (place === undefined) this.#complain("There is nothing to undo.");
    else this.goTo(place);
  }

  flag(key) {
    if (this.turn === "0" || !this.#mayLabel()) return;
    const item = `${this.turn}:${key}`;
    this.answers.give({ [item]: this.answers.given[item] ? "" : "yes" }, this.index);
    this.askWhatFlagBringsUp(item);
  }

  /** That comes after the turn's own questions. Lowering a flag may hide the question in hand. */
  askWhatFlagBringsUp(item) {
    if (!item.startsWith(`${this.turn}:`)) return;
    const optional = this.#optionalToAsk();
    const isLabeled = !this.answers.missing().some((each) => each.startsWith(`${this.turn}:`));
    if (optional >= 0 && isLabeled) this.goTo(optional);
    else if (this.answers.isShown(this.items[this.index])) this.render();
    else this.goTo(this.index - 1);
  }

  openNote() {
    if (!this.editable) return;
    this.view.noteOpen = true;
    this.render();
    const field = this.turn === "0" && this.view.reason ? this.view.reason : this.view.note;
    if (!field.offsetParent) return this.#complain("The reason comes once every question is settled.");
    field.focus({ preventScroll: true });
    this.reading.show(field);
  }

  closeNote() {
    this.view.noteOpen = false;
    this.render();
    this.focus();
  }

  typed(field) {
    if (this.editable) this.answers.write(`${field === this.view.reason ? 0 : this.turn}:note`, field.value, TYPING_MS);
  }

  /** If the mention is in a later turn, the reviewer looks ahead but does not move. */
  mention() {
    if (!this.reading.nextMention()) this.#complain("None of the highlighted terms comes up from here on.");
  }

  dockTools() {
    this.view.toolsDocked = !this.view.toolsDocked;
    this.render();
  }

  unfold() {
    const readsOn = this.#mayEndHere();
    this.view.unfolded = !this.view.unfolded;
    this.view.focused?.forgetChoices();
    this.goTo(this.index + Number(readsOn), { afresh: true });
  }

  submit() {
    if (!this.editable) return;
    this.quoting.close();
    const { answers, view } = this;
    const [missing] = answers.missing();
    if (missing) {
      this.goTo(this.items.indexOf(missing));
      return this.#complain(`${this.turn === "0" ? "Answer this question" : "Label this turn"} before you submit.`);
    }
    if (view.reason && !LETTER.test(view.reason.value)) return this.#askForReason();
    if (!this.#outcomeIsInSight()) {
      this.goTo(this.items.length - 1);
      return this.reading.show(view.finish);
    }
    answers.submit(view.focused?.opened);
    this.render();
  }

  #askForReason() {
    const { reason } = this.view;
    const wasThere = document.activeElement === reason || reason.value;
    this.goTo(this.items.length - 1);
    if (wasThere) this.#complain("Give a reason for your decision, in words.");
    reason.focus({ preventScroll: true });
    this.reading.show(reason);
  }

  /** A proposal must be in view before it is accepted, and a warning before it is overruled. */
  #outcomeIsInSight() {
    const { answers, reading, view } = this;
    if (answers.contradiction()) return this.turn === "0" && reading.isShowing(view.place("contradiction"));
    if (this.#mayEndHere()) return reading.isShowing(view.focused.ending);
    if (answers.following) return this.turn === "0" && reading.inSight;
    return true;
  }

  refused(reason) {
    this.answers.submitting = false;
    this.goTo(this.items.length - 1);
    this.#complain(reason);
  }
}
