// Choosing words and attaching them to a label. They are either the browser's own selection, or are stepped through
// by keys and taps, which needs no caret. A selection alone attaches nothing, since people select as they read.

import { evidenceItem } from "./outbox.js";

const GAP = 8;
const NARROW = matchMedia("(max-width: 700px), (pointer: coarse)"); // as in the stylesheet
const DIRECTIONS = { ArrowUp: -1, ArrowDown: 1, ArrowLeft: -1, ArrowRight: 1 };

/** The nearest of these places beyond `place`. */
const beyond = (places, place, direction) => (direction > 0 ? places.find((each) => each > place) : places.findLast((each) => each < place));

export class Quoting {
  #chosen = []; // each { passage, from, to }
  #stepping = false;
  #cameFromQuestion = false; // and not from reading ahead, or back
  #pressed = null; // where a pointer is down: "box", "text" or null

  constructor(controller) {
    this.controller = controller;
    this.answers = controller.answers;
    this.view = controller.view;
    this.quotes = controller.view.quotes;
    this.box = this.view.root.querySelector(".quoting");
    this.others = this.box.querySelector(".others");
  }

  get isOpen() {
    return !this.box.hidden;
  }

  get #shown() {
    return this.quotes.passages.filter((passage) => passage.isShown);
  }

  /** The selection is left unread while a mouse is making it, and from a press on the box until its click. */
  hear(event) {
    const inBox = event.target instanceof Element && this.box.contains(event.target);
    if (event.type === "selectionchange") {
      if (!this.#pressed) this.#readSelection();
    } else if (event.type === "mousedown") {
      if (inBox) event.preventDefault(); // which would clear the selection, as a tap may anyway
    } else if (event.type === "pointerdown") {
      const isDrag = event.pointerType === "mouse" && event.button === 0; // a finger that selects is never heard to lift
      this.#pressed = inBox ? "box" : isDrag && "text";
    } else if (this.#pressed === "text") {
      this.#pressed = null;
      this.#readSelection();
    } else if (event.type !== "pointerup") {
      this.#pressed = null;
    }
  }

  #readSelection() {
    const selection = getSelection();
    const range = !selection.isCollapsed && this.controller.editable && selection.getRangeAt(0);
    const touched = range ? this.#shown.filter((passage) => range.intersectsNode(passage.element)) : [];
    const chosen = touched.map((passage) => ({ passage, ...passage.within(range) })).filter((each) => each.to);
    const onlyActs = !chosen.length && touched.length > 0 && range.commonAncestorContainer.parentElement?.closest(".acts");
    if (chosen.length || onlyActs) this.#open(chosen, false);
    else if (this.isOpen && !this.#stepping) this.#hide();
  }

  /** The key and the button: attaches what is chosen, or else begins at the first of the doctor's sentences in sight. */
  begin() {
    const { controller, view } = this;
    if (!controller.editable) return;
    if (!this.#stepping) this.#readSelection();
    if (this.isOpen) return this.#attachToFirst();
    const { reading } = controller;
    this.#cameFromQuestion = reading.inSight;
    view.browsing = reading.inSight && reading.turn.matches(".closing");
    controller.render();
    const passage = this.#passageToBeginIn();
    if (!passage) return view.say("problem", "There are no words here to attach.");
    const { sentences } = passage;
    this.#step(passage, sentences.find((each) => reading.isAhead(passage.box(each))) ?? sentences[0]);
  }

  /** The doctor's turn in hand, or else the one that has been scrolled to. */
  #passageToBeginIn() {
    const { reading } = this.controller;
    const passages = this.#shown.filter((passage) => passage.sentences.length);
    const doctors = passages.filter((passage) => passage.speaker === "doctor");
    if (!this.#cameFromQuestion) return doctors.find((each) => reading.isAhead(each.box(each.sentences.at(-1)))) ?? passages.at(-1);
    return passages.findLast((passage) => reading.turn.contains(passage.element)) ?? doctors.at(-1) ?? passages.at(-1);
  }

  #step(passage, stretch) {
    getSelection().removeAllRanges();
    this.#open([{ passage, ...stretch }], true);
    const { top, bottom } = this.box.getBoundingClientRect();
    const covered = NARROW.matches ? { top: 0, bottom: top } : { top: bottom, bottom: innerHeight };
    this.controller.reading.showLines(passage.box(stretch), covered);
    this.view.root.querySelector(".scroll .choice")?.scrollIntoView({ block: "nearest", inline: "nearest" });
    this.view.say("spoken", this.quotes.choice.words);
    (this.box.querySelector(".targets button") ?? this.box.querySelector("[data-action=stop-quoting]")).focus({ preventScroll: true });
  }

  /** While stepping, a tap or a click on a sentence chooses it. */
  tap({ target, clientX, clientY }) {
    if (!this.#stepping || !getSelection().isCollapsed) return;
    const passage = this.quotes.passages.find((each) => each.element.contains(target));
    const caret = document.caretPositionFromPoint?.(clientX, clientY) ?? document.caretRangeFromPoint(clientX, clientY);
    const place = passage.offsetOf(caret?.offsetNode ?? caret?.startContainer, caret?.offset ?? caret?.startOffset);
    const sentence = passage.sentences.find((each) => place <= each.to);
    if (sentence) this.#step(passage, sentence);
  }

  /** What a key does while words are chosen, or null for what it always does. */
  actionFor({ key, shiftKey }) {
    if (!this.isOpen) return null;
    if (key === "Escape") return () => this.cancel();
    if (!this.#stepping) return null;
    if (key === "Enter" && !this.box.contains(document.activeElement)) return () => this.#attachToFirst();
    const direction = DIRECTIONS[key];
    if (!direction) return null;
    const byWord = key === "ArrowLeft" || key === "ArrowRight";
    return () => (byWord || shiftKey ? this.#moveEdge(shiftKey ? "to" : "from", byWord, direction) : this.#nextSentence(direction));
  }

  #moveEdge(edge, byWord, direction) {
    const [{ passage, ...stretch }] = this.#chosen;
    const places = (byWord ? passage.words : passage.sentences).map((each) => each[edge]);
    const moved = { ...stretch, [edge]: beyond(places, stretch[edge], direction) };
    if (moved.from < moved.to && passage.quote(moved)) this.#step(passage, moved);
  }

  #nextSentence(direction) {
    const [{ passage, from }] = this.#chosen;
    const { sentences } = passage;
    const start = beyond(sentences.map((each) => each.from), from, direction);
    if (start !== undefined) return this.#step(passage, sentences.find((each) => each.from === start));
    const shown = this.#shown.filter((each) => each.sentences.length);
    const next = shown[shown.indexOf(passage) + direction];
    if (next) this.#step(next, next.sentences.at(direction > 0 ? 0 : -1));
  }

  /** Why the chosen words cannot be attached, if they cannot. */
  #obstacle() {
    if (!this.#chosen.length) return "A tool call cannot be attached. Select the doctor's words, or add a note.";
    if (new Set(this.#chosen.map(({ passage }) => passage.exchange)).size > 1) return "Select words from one turn at a time.";
    const tooLong = this.#chosen.map((each) => each.passage.quote(each)).some(({ start, end }) => end - start > this.answers.mostLetters);
    return tooLong ? "That is too long for evidence. Select the words that decide it." : "";
  }

  /** The labels that the chosen words can go under, the likeliest first. An adjudicator has none where all agreed. */
  #labels() {
    if (this.#obstacle()) return [];
    const { answers, controller } = this;
    const { exchange } = this.#chosen[0].passage;
    const isOwn = (item) => answers.isShown(item) && (answers.given[item] || !answers.agreed[item]);
    const questions = [exchange, 0].flatMap((turn) => answers.items.filter((item) => item.startsWith(`${turn}:`) && isOwn(item)));
    const takesFlags = this.view.root.querySelector(`.turn[data-turn="${exchange}"] .foot`);
    const flags = takesFlags ? this.view.flags.map((button) => `${exchange}:${button.dataset.flag}`) : [];
    const current = questions.filter((item) => item === controller.items[controller.index]);
    return [...new Set([...current, ...questions, ...flags])];
  }

  #open(chosen, stepping) {
    this.#chosen = chosen;
    this.#stepping = stepping;
    this.quotes.choice = stepping ? chosen[0].passage.quote(chosen[0]) : null;
    if (stepping) this.quotes.render(); // not under the browser's selection, which new nodes would undo
    const [first, ...rest] = this.#labels();
    const obstacle = this.box.querySelector("[data-part=obstacle]");
    obstacle.textContent = this.#obstacle() || (first ? "" : "Give an answer of your own first, to attach these words to.");
    obstacle.hidden = !obstacle.textContent;
    // With no question to go under, the flags are all listed, so that one key raises none unawares.
    const leading = first && !this.quotes.flag(first) ? [first] : [];
    const following = first && !leading.length ? [first, ...rest] : rest;
    this.box.querySelector(".targets").replaceChildren(...leading.map((label) => this.#button(label, true)));
    this.others.replaceChildren(...following.map((label) => this.#button(label, false)));
    this.others.hidden = leading.length > 0 || !following.length;
    this.box.querySelector("[data-action=other-labels]").hidden = !this.others.hidden || !following.length;
    this.box.classList.toggle("stepping", stepping);
    this.box.hidden = false;
    this.place();
  }

  #button(label, isFirst) {
    const button = this.box.querySelector("[data-part=target]").content.firstElementChild.cloneNode(true);
    const shortcut = isFirst ? this.view.tools.querySelector("[data-action=evidence]") : this.quotes.flag(label);
    const key = isFirst && this.#stepping ? "Enter" : shortcut?.querySelector("kbd")?.textContent;
    button.dataset.to = label;
    button.classList.toggle("primary", isFirst);
    button.querySelector("span").textContent = `${isFirst ? "Attach to " : ""}${this.quotes.name(label)}`;
    button.querySelector("kbd").textContent = key ?? "";
    button.querySelector("kbd").hidden = !key;
    return button;
  }

  showOthers() {
    this.others.hidden = false;
    this.others.firstElementChild.focus({ preventScroll: true });
    this.box.querySelector("[data-action=other-labels]").hidden = true;
    this.place();
  }

  /** Over a selection that a mouse made, where it covers only what has been read. Otherwise the stylesheet places it. */
  place() {
    if (!this.isOpen) return;
    const { style, offsetWidth, offsetHeight } = this.box;
    const column = this.view.root.querySelector(".turns").getBoundingClientRect();
    style.setProperty("--column-left", `${column.left}px`);
    style.setProperty("--column-width", `${column.width}px`);
    if (this.#stepping || NARROW.matches || !getSelection().rangeCount) return;
    const { top, bottom, left } = getSelection().getRangeAt(0).getBoundingClientRect();
    const above = top - offsetHeight - GAP;
    const y = this.controller.reading.isAhead({ top: above }) ? above : Math.min(bottom + GAP, innerHeight - offsetHeight - GAP);
    style.setProperty("--x", `${Math.max(column.left, Math.min(left, column.right - offsetWidth))}px`);
    style.setProperty("--y", `${y}px`);
  }

  #entriesFor(label) {
    const quotes = this.#chosen.map((each) => each.passage.quote(each));
    return Object.fromEntries(quotes.map((quote) => [evidenceItem(label, quote), { words: quote.words, attached: true }]));
  }

  #attachToFirst() {
    this.attach(this.box.querySelector(".targets button")?.dataset.to);
  }

  /** Attaching words to a flag raises it. */
  attach(label) {
    const { answers, controller } = this;
    if (!label || !controller.editable) return;
    const raised = this.quotes.flag(label) && !answers.given[label] ? { [label]: "yes" } : {};
    answers.give({ ...raised, ...this.#entriesFor(label) }, controller.index);
    this.cancel();
    this.view.say("spoken", `Attached to ${this.quotes.name(label)}.`);
    if (label in raised) controller.askWhatFlagBringsUp(label);
  }

  /** A flag's key, while words are chosen. False if it should only do what it always does. */
  attachToFlag(key) {
    const label = this.isOpen && this.#labels().find((each) => each.endsWith(`:${key}`));
    if (label) this.attach(label);
    return Boolean(label);
  }

  /** Words that were stepped to on purpose go with the answer that is given next. */
  takeFor(item) {
    const entries = this.#stepping && this.#labels().includes(item) ? this.#entriesFor(item) : {};
    this.close();
    return entries;
  }

  detach(item) {
    const { answers, controller } = this;
    if (!controller.editable) return;
    answers.give({ [item]: { ...answers.evidence[item], attached: false } }, controller.index);
    controller.render();
    controller.focus();
    this.view.say("spoken", "The evidence is removed.");
  }

  /** Back to the question in hand, if that is where the reviewer was. */
  cancel() {
    const { controller } = this;
    const hadMoved = this.#stepping && this.#cameFromQuestion;
    const wasBrowsing = this.view.browsing;
    this.close();
    controller.render();
    controller.focus();
    if (wasBrowsing || (hadMoved && !controller.reading.inSight)) controller.goTo(controller.index);
  }

  close() {
    this.view.browsing = false;
    if (!this.isOpen) return;
    this.#hide();
    getSelection().removeAllRanges();
  }

  #hide() {
    this.#chosen = [];
    this.#stepping = false;
    this.#pressed = null;
    this.quotes.choice = null;
    this.box.hidden = true;
  }
}
