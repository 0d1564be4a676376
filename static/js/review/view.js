// Shows a review's answers on the page. It changes no answer.

import { Focused } from "./focus.js";
import { isEvidence } from "./outbox.js";
import { Quotes } from "./quotes.js";

const all = (root, selector) => [...root.querySelectorAll(selector)];

const BARE = /^(\d+|yes|no|none|n\/a)$/i; // answers that do not say what they answer

function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export class View {
  constructor(root, answers) {
    this.root = root;
    this.answers = answers;
    this.steps = all(root, ".step");
    this.tools = root.querySelector(".tools");
    this.flags = all(this.tools, "[data-flag]");
    this.extras = root.querySelector(".extras");
    this.note = root.querySelector("#note");
    this.reason = root.querySelector("#reason");
    this.finish = root.querySelector(".finish");
    this.meanings = root.querySelector(".meanings");
    this.noteOpen = false;
    this.toolsDocked = false; // with the answers, so that a long turn can be flagged without scrolling to its end
    // With no turn in dispute, the outcome is, and that takes reading everything.
    this.unfolded = !answers.open || answers.required.every((item) => item.startsWith("0:"));
    this.focused = answers.stopping ? new Focused(this) : null;
    this.opened = new Set(); // turns without a question, which the reviewer has unfolded
    this.stepOf = new Map(this.steps.map((step) => [step.dataset.item, step]));
    this.browsing = false; // every turn is open, while words are chosen for an answer about the whole encounter
    this.quotes = new Quotes(this);
  }

  turnOf(index) {
    return this.steps[index].closest(".turn");
  }

  option(item, value = this.answers.value(item)) {
    const step = this.stepOf.get(item);
    return all(step, ".option").find((each) => each.querySelector("input").value === value)?.dataset;
  }

  /** Where a turn has several questions, its number alone would not say which. */
  nameOf(item) {
    const step = this.stepOf.get(item);
    return this.#isAmongSeveral(step) ? `${step.dataset.name}, ${step.dataset.title}` : step.dataset.name;
  }

  #isAmongSeveral(step) {
    return !step.dataset.item.startsWith("0:") && all(step.parentElement, ".step:not([hidden])").length > 1;
  }

  /** An answer in words, for when it is listed away from its transcript. */
  describe(item, value) {
    if (isEvidence(item)) return this.quotes.describe(item, value);
    const [turn, question] = item.split(":");
    const step = this.stepOf.get(item);
    if (step) return `${this.nameOf(item)}: ${value ? this.option(item, value).label : "label taken back"}`;
    const place = turn === "0" ? "The encounter" : `Turn ${turn}`;
    if (question === "note") return `${place}: ${value ? `the note “${value}”` : "note removed"}`;
    return `${place}: ${this.quotes.flag(item).dataset.label} ${value ? "flagged" : "no longer flagged"}`;
  }

  render(index) {
    const { answers } = this;
    const current = answers.open ? this.turnOf(index) : null;
    this.steps.forEach((step, each) => {
      const { item } = step.dataset;
      step.hidden = !answers.isShown(item);
      step.classList.toggle("active", each === index);
      step.disabled = !answers.open || answers.submitting;
      for (const input of all(step, "input")) {
        input.checked = input.value === answers.value(item);
        input.parentElement.classList.toggle("proposed", input.value === answers.proposed(item));
      }
    });
    for (const pill of all(this.root, "[data-answer]")) this.#renderPill(pill);
    this.quotes.render();
    for (const turn of all(this.root, ".turn")) this.#renderTurn(turn, turn === current);
    for (const jump of all(this.root, ".strip li button")) this.#renderJump(jump, current && this.steps[index].dataset.item);
    this.root.querySelector(".turns").setAttribute("aria-busy", answers.submitting);
    this.root.classList.toggle("complete", !answers.missing().length);
    if (current) this.#renderTools(current);
    if (current) this.#renderMeanings(this.steps[index]);
    if (answers.open) this.#renderClosing();
    this.focused?.render(current);
  }

  #renderPill(pill) {
    const step = this.stepOf.get(pill.dataset.answer);
    const option = this.option(pill.dataset.answer);
    write(pill, option?.label ?? "");
    pill.className = `pill ${option?.tone ?? ""}`;
    pill.title = step.dataset.title;
    pill.classList.toggle("titled", Boolean(option) && BARE.test(option.label) && this.#isAmongSeveral(step));
  }

  #renderTurn(turn, isCurrent) {
    const { answers } = this;
    const number = turn.dataset.turn;
    const items = all(turn, ".step").map((step) => step.dataset.item);
    const isDone = (item) => answers.value(item) || !answers.isShown(item) || answers.isOptional(item);
    const labeled = items.length > 0 && items.every(isDone);
    const shown = all(turn, ".step:not([hidden])");
    for (const [place, step] of shown.entries()) {
      for (const count of all(step, ".count")) write(count, shown.length > 1 ? `${place + 1} of ${shown.length}` : "");
    }
    turn.classList.toggle("current", isCurrent);
    turn.classList.toggle("unasked", !shown.length);
    const isOpen = isCurrent || this.unfolded || this.browsing || this.opened.has(number) || number === "0";
    turn.classList.toggle("folded", labeled && !isOpen);
    const flags = this.flags.filter((button) => answers.given[`${number}:${button.dataset.flag}`]);
    const note = answers.given[`${number}:note`];
    const quoted = turn.querySelector(".quotes li");
    const marks = [flags.length && "⚑", (note || "noted" in turn.dataset) && "✎", quoted && "❝"].filter(Boolean).join(" ");
    for (const place of all(this.root, `[data-turn="${number}"] .marks`)) write(place, marks);
    // The current turn's note is in its field, as is an adjudicator's reason.
    const inField = isCurrent || (number === "0" && this.reason);
    const remarks = [...flags.map((button) => `⚑ ${button.dataset.label}`), note && !inField && `✎ ${note}`];
    for (const place of all(turn, ".remarks")) write(place, remarks.filter(Boolean).join("  "));
  }

  #renderJump(jump, currentItem) {
    const { answers } = this;
    const items = all(jump, "[data-answer]").map((pill) => pill.dataset.answer);
    const options = items.map((item) => this.option(item)).filter(Boolean);
    const isCurrent = items.includes(currentItem);
    jump.parentElement.hidden = !items.some((item) => answers.isShown(item));
    const disputed = items.some((item) => answers.disputed.includes(item) && !answers.value(item));
    const unread = answers.isUnread(Number(jump.dataset.turn));
    let word = "";
    if (isCurrent) word = jump.closest(".whole:not(.end)") ? "To answer" : "Now";
    else if (disputed) word = "Disputed";
    else if (unread) word = "Unread";
    write(jump.querySelector(".word"), options.length ? "" : word);
    const isPartly = options.length > 0 && items.some((item) => answers.isShown(item) && !answers.isOptional(item) && !answers.value(item));
    jump.dataset.tone = disputed ? "disputed" : (!isPartly && options[0]?.tone) || "";
    const answer = options.map((option) => option.label).join(", ") || (disputed ? "disputed" : "not labeled");
    jump.classList.toggle("left-unread", unread);
    jump.setAttribute("aria-label", `${jump.dataset.name}: ${answer}`);
    if (isCurrent) jump.setAttribute("aria-current", "step");
    else jump.removeAttribute("aria-current");
  }

  /** There is one set of tools, which goes with the current turn. */
  #renderTools(turn) {
    const { given, submitting } = this.answers;
    const number = turn.dataset.turn;
    const docked = turn.querySelector("[data-extras]");
    for (const [part, slot] of [[this.extras, docked], [this.tools, this.toolsDocked ? docked : turn.querySelector("[data-tools]")]]) {
      if (part.parentElement !== slot) slot.append(part);
      part.hidden = false;
    }
    turn.querySelector("[data-action=tools]")?.setAttribute("aria-expanded", this.toolsDocked);
    for (const button of this.flags) {
      button.setAttribute("aria-pressed", Boolean(given[`${number}:${button.dataset.flag}`]));
    }
    const isReason = Boolean(this.reason) && number === "0";
    this.note.parentElement.hidden = isReason || !(this.noteOpen || given[`${number}:note`]);
    for (const [field, text = ""] of [[this.note, given[`${number}:note`]], [this.reason, given["0:note"]]]) {
      if (!field) continue;
      if (field.value !== text) field.value = text;
      field.readOnly = submitting;
    }
  }

  /** On a small screen the options have no room for their definitions, which follow them instead. */
  #renderMeanings(step) {
    const lines = [];
    for (const option of all(step, ".option")) {
      const hint = option.querySelector("small").textContent;
      if (!hint) continue;
      const line = document.createElement("li");
      const name = document.createElement("strong");
      name.textContent = `${option.dataset.label}:`;
      line.append(name, ` ${hint}`);
      lines.push(line);
    }
    this.meanings.replaceChildren(...lines);
  }

  #renderClosing() {
    this.say("proposal", this.#proposalText());
    this.say("contradiction", this.#contradictionText());
  }

  #proposalText() {
    const { answers } = this;
    const item = answers.outcomeItem;
    if (!item) return "";
    const proposed = answers.proposed(item);
    if (proposed) return `Proposed from your turns: ${this.option(item, proposed).label}. Submit it, or choose another.`;
    if (!answers.agreed[item] || answers.given[item] || answers.contradiction()) return "";
    return `The reviewers agreed on ${this.option(item).label}. Keep it and give your reason, or choose another.`;
  }

  #contradictionText() {
    const { answers } = this;
    const clash = answers.contradiction();
    if (!clash) return "";
    const { when, values } = clash.rule;
    const isThere = when === "never" ? !clash.holds : clash.holds;
    const turn = isThere ? "a turn" : "no turn";
    const label = `“${this.option(`1:${answers.proposal.source}`, values[0]).label}”`;
    const stance = when === "dropped" ? `${label} with a different label after it` : label;
    const outcome = this.option(answers.outcomeItem).label;
    if (!answers.adjudicating) return `You labeled ${turn} ${stance}, but chose the outcome “${outcome}”. You can submit it as it is.`;
    return `The gold labels would contradict each other: ${turn} is ${stance}, but the outcome is “${outcome}”. Change one, or submit it as it is.`;
  }

  place(name) {
    return this.root.querySelector(`[data-says=${name}]`);
  }

  say(name, text) {
    const place = this.place(name);
    write(place, text);
    place.hidden = !text && !place.matches(".unseen");
  }
}
