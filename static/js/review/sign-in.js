// The sign-in that this page works under. Every request goes through it, and each answer says whether it still stands.

import { Shelf } from "./shelf.js";

const ASK_EVERY_MS = 60_000;
const ASK_AGAIN_MS = 2000; // once it seems to have ended
export const SIGNS_OF_USE = ["keydown", "pointermove", "pointerdown", "scroll"];

/** When the page's first byte came. On a slow network, its scripts start seconds after that. */
export function pageArrivedAt() {
  const [{ responseStart }] = performance.getEntriesByType("navigation");
  return Math.round(Date.now() - (performance.now() - responseStart));
}

/** Read each time: signing in again, even in another tab, changes it. */
export function csrfToken() {
  return document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1] ?? "";
}

class SignIn extends EventTarget {
  #checkUrl;
  #endsAt;
  #askedAt = Date.now();
  #refused = false;
  #announced;
  #shelf = new Shelf("sycoreview:sign-in:"); // for every tab: the latest sign-in, and the one that is to be ended

  /**
   * Fires "change" when it ends, when it turns out to stand after all, and when the same person signs in again.
   * Fires "leave" when its owner has asked to end it and the server can be reached.
   */
  constructor({ user, userName, signIn, signInSeconds, signInCheck }) {
    super();
    this.user = user;
    this.name = userName;
    this.id = signIn;
    this.#announced = signIn;
    this.#checkUrl = signInCheck;
    this.#endsAt = pageArrivedAt() + 1000 * signInSeconds;
    this.#watch();
  }

  get active() {
    return !this.#refused && !this.leaving && Date.now() < this.#endsAt;
  }

  /** Its owner has signed out, but the server does not know yet. */
  get leaving() {
    return !this.#refused && this.#shelf.all().get("leaving") === this.id;
  }

  /** Only the server can end a sign-in. Until it has, no review page in this browser takes a label under it. */
  leave() {
    this.#shelf.put("leaving", this.id);
    this.#ask();
    this.#announce();
  }

  /** Asking keeps a sign-in alive, so a page asks only when somebody is using this browser. */
  #watch() {
    setInterval(() => {
      this.#announce();
      if (this.leaving) this.#askIfDue();
    }, 1000);
    for (const name of SIGNS_OF_USE) {
      addEventListener(name, () => this.#askIfDue(), { passive: true });
    }
    addEventListener("focus", () => this.#ask());
    this.#shelf.put("id", this.id);
    addEventListener("storage", ({ key }) => {
      if (key?.startsWith(this.#shelf.prefix) && this.#shelf.all().get("id") !== this.id) this.#ask();
    });
  }

  #askIfDue() {
    const left = this.#endsAt - Date.now();
    const pause = this.active ? Math.min(ASK_EVERY_MS, left / 2) : ASK_AGAIN_MS;
    if (Date.now() - this.#askedAt > pause) this.#ask();
  }

  #ask() {
    this.post(this.#checkUrl);
  }

  /** Resolves to the finished request, or to null if the server could not be reached. */
  async post(url, values = {}) {
    this.#askedAt = Date.now();
    const askedWhileLeaving = this.leaving; // a late answer to an earlier request does not show that the server is there now
    const headers = { "X-CSRFToken": csrfToken(), "X-User": this.user, "X-Sign-In": this.id };
    // htmx drops a busy element's next request, so each has an element of its own.
    const source = document.body.appendChild(document.createElement("span"));
    let response = null;
    const handler = (_, { xhr }) => {
      response = xhr;
    };
    try {
      await htmx.ajax("POST", url, { source, values, headers, handler });
    } catch {
      // Offline, or timed out.
    }
    source.remove();
    if (response) this.#learnFrom(response, askedWhileLeaving);
    return response;
  }

  #learnFrom(xhr, askedWhileLeaving) {
    const current = xhr.getResponseHeader("X-Sign-In"); // given only if this page's owner is signed in
    if (current) {
      this.id = current;
      this.#endsAt = Date.now() + 1000 * xhr.getResponseHeader("X-Sign-In-Seconds");
      this.#refused = false;
      if (askedWhileLeaving && this.leaving) this.dispatchEvent(new Event("leave"));
    } else if ([401, 403].includes(xhr.status)) {
      this.#refused = true;
    }
    this.#announce();
  }

  #announce() {
    const standing = this.active ? this.id : this.leaving;
    if (standing === this.#announced) return;
    this.#announced = standing;
    this.dispatchEvent(new Event("change"));
  }
}

export const signIn = new SignIn(document.body.dataset);
