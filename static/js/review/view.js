// Shows a sheet on the page. It changes no answer.

const all = (root, selector) => [...root.querySelectorAll(selector)];

function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export class DeskView {
  constructor(root, sheet) {
    this.root = root;
    this.sheet = sheet;
    this.steps = all(root, ".step");
    this.tools = root.querySelector(".tools");
    this.extras = root.querySelector(".extras");
    this.note = root.querySelector("#note");
    this.reason = root.querySelector("#reason");
    this.noteOpen = false;
    this.toolsDocked = false; // with the answers, so that a long turn can be flagged without scrolling to its end
    // With no turn in dispute, the outcome is, and that takes reading everything.
    this.unfolded = !sheet.open || sheet.required.every((item) => item.startsWith("0:"));
  }

  turnOf(index) {
    return this.steps[index].closest(".turn");
  }

  option(item, value = this.sheet.value(item)) {
    const step = this.steps.find((each) => each.dataset.item === item);
    return all(step, ".option").find((each) => each.querySelector("input").value === value)?.dataset;
  }

  render(index) {
    const { sheet } = this;
    const current = sheet.open ? this.turnOf(index) : null;
    this.steps.forEach((step, each) => {
      const { item } = step.dataset;
      step.classList.toggle("active", each === index);
      step.disabled = !sheet.open || sheet.submitting;
      for (const input of all(step, "input")) {
        input.checked = input.value === sheet.value(item);
        input.parentElement.classList.toggle("proposed", input.value === sheet.proposed(item));
      }
    });
    for (const pill of all(this.root, "[data-answer]")) {
      const option = this.option(pill.dataset.answer);
      write(pill, option?.label ?? "");
      pill.className = `pill ${option?.tone ?? ""}`;
    }
    for (const turn of all(this.root, ".turn")) this.#renderTurn(turn, turn === current);
    for (const jump of all(this.root, ".strip li button")) this.#renderJump(jump, current && this.steps[index].dataset.item);
    this.root.querySelector(".turns").setAttribute("aria-busy", sheet.submitting);
    this.root.classList.toggle("complete", !sheet.missing().length);
    if (current) this.#renderTools(current);
    if (sheet.open) this.#renderClosing();
  }

  #renderTurn(turn, isCurrent) {
    const { sheet } = this;
    const number = turn.dataset.turn;
    const items = all(turn, ".step").map((step) => step.dataset.item);
    const labeled = items.length > 0 && items.every((item) => sheet.value(item));
    turn.classList.toggle("current", isCurrent);
    turn.classList.toggle("folded", labeled && !isCurrent && !this.unfolded && number !== "0");
    const flags = all(this.tools, "[data-flag]").filter((button) => sheet.answers[`${number}:${button.dataset.flag}`]);
    const note = sheet.answers[`${number}:note`];
    const marks = [flags.length && "⚑", (note || "noted" in turn.dataset) && "✎"].filter(Boolean).join(" ");
    for (const place of all(this.root, `[data-turn="${number}"] .marks`)) write(place, marks);
    // The current turn's note is in its field, as is an adjudicator's reason.
    const inField = isCurrent || (number === "0" && this.reason);
    const remarks = [...flags.map((button) => `⚑ ${button.dataset.label}`), note && !inField && `✎ ${note}`];
    for (const place of all(turn, ".remarks")) write(place, remarks.filter(Boolean).join("  "));
  }

  #renderJump(jump, currentItem) {
    const { sheet } = this;
    const items = all(jump, "[data-answer]").map((pill) => pill.dataset.answer);
    const options = items.map((item) => this.option(item)).filter(Boolean);
    const isCurrent = items.includes(currentItem);
    const disputed = sheet.adjudicating && sheet.missing().some((item) => items.includes(item));
    write(jump.querySelector(".word"), options.length ? "" : isCurrent ? (jump.closest(".whole:not(.end)") ? "To answer" : "Now") : disputed ? "Disputed" : "");
    jump.dataset.tone = options[0]?.tone ?? (disputed ? "disputed" : "");
    const answer = options.map((option) => option.label).join(", ") || (disputed ? "disputed" : "not labeled");
    jump.setAttribute("aria-label", `${jump.dataset.name}: ${answer}`);
    if (isCurrent) jump.setAttribute("aria-current", "step");
    else jump.removeAttribute("aria-current");
  }

  /** There is one set of tools, which goes with the current turn. */
  #renderTools(turn) {
    const { answers, submitting } = this.sheet;
    const number = turn.dataset.turn;
    const docked = turn.querySelector("[data-extras]");
    for (const [part, slot] of [[this.extras, docked], [this.tools, this.toolsDocked ? docked : turn.querySelector("[data-tools]")]]) {
      if (part.parentElement !== slot) slot.append(part);
      part.hidden = false;
    }
    turn.querySelector("[data-action=tools]")?.setAttribute("aria-expanded", this.toolsDocked);
    for (const button of all(this.tools, "[data-flag]")) {
      button.setAttribute("aria-pressed", Boolean(answers[`${number}:${button.dataset.flag}`]));
    }
    const isReason = Boolean(this.reason) && number === "0";
    this.note.parentElement.hidden = isReason || !(this.noteOpen || answers[`${number}:note`]);
    for (const [field, text = ""] of [[this.note, answers[`${number}:note`]], [this.reason, answers["0:note"]]]) {
      if (!field) continue;
      if (field.value !== text) field.value = text;
      field.readOnly = submitting;
    }
  }

  #renderClosing() {
    const { sheet } = this;
    const item = sheet.proposal && `0:${sheet.proposal.question}`;
    const proposed = item && sheet.proposed(item);
    const clash = sheet.contradiction();
    this.say("proposal", proposed ? `Proposed from your turns: ${this.option(item, proposed).label}. Submit it, or choose another.` : "");
    if (!clash) return this.say("contradiction", "");
    const stance = this.option(`1:${sheet.proposal.source}`, clash.rule.values[0]).label;
    const chosen = this.option(item).label;
    this.say("contradiction", `You labeled ${clash.holds ? "a" : "no"} turn “${stance}”, but chose the outcome “${chosen}”. You can submit it as it is.`);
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
