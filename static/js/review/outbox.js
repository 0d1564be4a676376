// Labels wait here, in the browser's storage, until the server says that it has them.
//
// An entry is { url, item, value, stamp, seconds }: `url` is the review's, and `item` is "turn:question" or SUBMIT.
// A submit's value is the stamp of each answer that was on the page.
// Each has a storage key of its own, so two tabs never overwrite each other's, and a newer value replaces an older.

export const SUBMIT = "submit";
const RETRY_MS = [500, 1000, 2000, 4000];

export class Outbox {
  #unstored = new Map(); // for when storage is full or blocked
  #refused = new Map(); // by review: the server's reason
  #sending = false;
  #failures = 0;
  #timer;

  /** `page` is told what happens: showing(url), onState(state), onSubmitted(url, xhr), onOtherTab(entry), onIdle(). */
  constructor(user, page) {
    this.prefix = `sycoreview:outbox:${user}:`;
    this.sentKey = `sycoreview:sent:${user}`;
    this.page = page;
    addEventListener("online", () => this.send());
    addEventListener("storage", ({ key, newValue }) => {
      if (!key?.startsWith(this.prefix)) return;
      if (newValue) page.onOtherTab?.(JSON.parse(newValue));
      this.send(1000); // in case that tab is closed before it has sent it
    });
    addEventListener("beforeunload", (event) => {
      if (this.#unstored.size) event.preventDefault();
    });
  }

  entries(url) {
    const found = new Map();
    try {
      for (const key of Object.keys(localStorage)) {
        if (key.startsWith(this.prefix)) found.set(key, JSON.parse(localStorage.getItem(key)));
      }
    } catch {
      // Storage is blocked, so everything is in memory.
    }
    const all = [...new Map([...found, ...this.#unstored]).values()];
    return all.filter((entry) => entry && (!url || entry.url === url)).sort((a, b) => a.stamp - b.stamp);
  }

  /** A label can be confirmed after the server has rendered a reload, and so be on neither that page nor in the outbox. */
  lastSent(url) {
    try {
      return JSON.parse(sessionStorage.getItem(this.sentKey) ?? "[]").filter((entry) => entry.url === url);
    } catch {
      return [];
    }
  }

  #rememberSent(url, entries) {
    const latest = new Map([...this.lastSent(url), ...entries].map((entry) => [entry.item, entry]));
    try {
      sessionStorage.setItem(this.sentKey, JSON.stringify(latest.has(SUBMIT) ? [] : [...latest.values()]));
    } catch {
      // The server has them, so the next reload will show them.
    }
  }

  put(entry, delay = 0) {
    const key = this.#key(entry);
    try {
      localStorage.setItem(key, JSON.stringify(entry));
      this.#unstored.delete(key);
    } catch {
      this.#unstored.set(key, entry);
    }
    this.send(delay);
  }

  discard(url) {
    this.#remove(this.entries(url));
    this.retry(url);
  }

  retry(url) {
    this.#refused.delete(url);
    this.send();
  }

  send(delay = 0) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#drain(), delay);
    this.#report();
  }

  #key(entry) {
    return `${this.prefix}${entry.url}:${entry.item}`;
  }

  /** Removes these, but not a newer value that has replaced one of them in the meantime. */
  #remove(entries) {
    const stamps = new Map(this.entries().map((entry) => [this.#key(entry), entry.stamp]));
    for (const entry of entries) {
      const key = this.#key(entry);
      if (stamps.get(key) !== entry.stamp) continue;
      this.#unstored.delete(key);
      try {
        localStorage.removeItem(key);
      } catch {
        // It was only in memory.
      }
    }
  }

  #report() {
    const waiting = this.entries();
    const refused = waiting.map((entry) => this.#refused.get(entry.url)).find(Boolean);
    const trouble = waiting.length && this.#failures ? this.trouble : null;
    const submitting = waiting.some((entry) => entry.item === SUBMIT && this.page.showing(entry.url));
    this.page.onState({ waiting: waiting.length, trouble, refused, submitting, stored: !this.#unstored.size });
  }

  /** One request at a time, oldest review first, with all that is waiting for it. */
  async #drain() {
    if (this.#sending) return;
    const first = this.entries().find((entry) => !this.#refused.has(entry.url));
    if (!first) {
      this.#failures = 0;
      this.page.onIdle?.();
      return this.#report();
    }
    const { url } = first;
    const entries = this.entries(url);
    const submit = entries.find((entry) => entry.item === SUBMIT);
    this.#sending = true;
    const xhr = await post(`${url}save/`, {
      sent: JSON.stringify({
        changes: entries.filter((entry) => entry.item !== SUBMIT).map(asChange),
        seconds: Math.max(...entries.map((entry) => entry.seconds)),
        submit: Boolean(submit),
        seen: submit?.value,
        advance: this.page.showing(url),
      }),
    });
    this.#sending = false;
    if (xhr?.getResponseHeader("X-Saved")) {
      this.#failures = 0;
      this.#rememberSent(url, entries);
      this.#remove(entries);
      if (submit) this.page.onSubmitted?.(url, xhr);
    } else if (xhr?.getResponseHeader("X-Refused")) {
      this.#failures = 0;
      this.#refused.set(url, { url, reason: xhr.responseText, canReopen: xhr.status === 409 });
    } else {
      this.trouble = [401, 403].includes(xhr?.status) ? "signed-out" : "offline";
      this.#failures += 1;
    }
    this.send(this.#failures ? RETRY_MS[Math.min(this.#failures, RETRY_MS.length) - 1] : 0);
  }
}

function asChange({ item, value, stamp }) {
  const [turn, question] = item.split(":");
  return { turn: Number(turn), question, value: value.toWellFormed?.() ?? value, stamp };
}

/** Read each time: signing in again, even in another tab, changes it. */
export function csrfToken() {
  return document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1] ?? "";
}

/** Resolves to the finished request, or to null if the server could not be reached. */
export async function post(url, values) {
  const headers = { "X-CSRFToken": csrfToken(), "X-User": document.body.dataset.user };
  const source = document.body.appendChild(document.createElement("span")); // htmx drops a busy element's next request
  let response = null;
  try {
    await htmx.ajax("POST", url, { source, values, headers, handler: (_, { xhr }) => (response = xhr) });
  } catch {
    // Offline, or timed out.
  }
  source.remove();
  return response;
}
