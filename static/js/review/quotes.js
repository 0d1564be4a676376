// Shows evidence: marked in the text, and listed by its label. It changes no answer.

import { questionIn } from "./answers.js";
import { readEvidenceItem } from "./outbox.js";
import { Passage } from "./text.js";

export class Quotes {
  choice = null; // the words that are being chosen by keys or by taps
  #listed = "[]";

  constructor(view) {
    this.view = view;
    this.answers = view.answers;
    this.passages = [...view.root.querySelectorAll("[data-speaker]")].map((element) => new Passage(element));
  }

  flag(label) {
    return this.view.flags.find((button) => button.dataset.flag === questionIn(label));
  }

  /** A label's question or flag, and its turn. */
  name(label) {
    const turn = label.split(":")[0];
    const flag = this.flag(label);
    const title = flag ? `⚑ ${flag.dataset.label}` : this.view.stepOf.get(label).dataset.title;
    return turn === "0" ? title : `${title}, turn ${turn}`;
  }

  describe(item, { words, attached }) {
    return `${this.name(readEvidenceItem(item).label)}: ${attached ? "the evidence" : "no longer the evidence"} “${words}”`;
  }

  /** Words under a lowered flag or a hidden question are kept out of sight, and come back with it. */
  #standing() {
    const { answers } = this;
    const attached = Object.entries(answers.evidence).filter(([, value]) => value.attached);
    const quotes = attached.map(([item, { words }]) => ({ item, words, ...readEvidenceItem(item) }));
    const stands = ({ label }) => (answers.open && !this.flag(label) ? answers.items.includes(label) && answers.isShown(label) : answers.given[label]);
    return quotes.filter(stands).sort((a, b) => a.exchange - b.exchange || b.speaker.localeCompare(a.speaker) || a.start - b.start);
  }

  #heading(label) {
    const { answers } = this;
    if (this.flag(label)) return this.name(label);
    const value = answers.proposed(label) ?? (answers.given[label] && answers.value(label));
    return `${this.name(label)}: ${value ? this.view.option(label, value).label : "not answered yet"}`;
  }

  render() {
    const own = this.#standing().map((quote) => ({ ...quote, kind: "by-physician", who: this.#heading(quote.label) }));
    const others = this.answers.othersEvidence.map(({ who, item }) => ({ ...readEvidenceItem(item), kind: "by-other", who }));
    const marks = [...own, ...others, ...(this.choice ? [{ ...this.choice, kind: "choice" }] : [])];
    for (const passage of this.passages) {
      const here = marks.filter(({ exchange, speaker }) => exchange === passage.exchange && speaker === passage.speaker);
      passage.mark(here.map(({ start, end, kind, who }) => ({ start, end, kind, who })));
    }
    if (JSON.stringify(own) === this.#listed) return;
    this.#listed = JSON.stringify(own);
    for (const list of this.view.root.querySelectorAll(".quotes")) {
      const { turn, exchange } = list.closest(".turn").dataset;
      const here = own.filter((quote) => quote.turn === turn || quote.exchange === Number(exchange));
      list.replaceChildren(...here.map((quote) => this.#line(quote)));
    }
  }

  #line({ item, words, who }) {
    const line = this.view.root.querySelector("template[data-part=quote]").content.firstElementChild.cloneNode(true);
    line.querySelector("strong").textContent = who;
    line.querySelector("q").textContent = words;
    const button = line.querySelector("button");
    button.dataset.quote = item;
    button.setAttribute("aria-label", `Remove the evidence “${words.slice(0, 60)}”`);
    button.hidden = !this.answers.open;
    return line;
  }
}
