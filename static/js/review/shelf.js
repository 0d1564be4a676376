// Values under one prefix in the browser's storage, or in memory if storage is full or blocked.

export class Shelf {
  #unstored = new Map();

  constructor(prefix) {
    this.prefix = prefix;
  }

  /** Whether everything on it would outlast the page. */
  get durable() {
    return this.#unstored.size === 0;
  }

  /** By key, without the prefix. */
  all() {
    const found = new Map();
    try {
      for (const key of Object.keys(localStorage)) {
        if (key.startsWith(this.prefix)) found.set(key.slice(this.prefix.length), JSON.parse(localStorage.getItem(key)));
      }
    } catch {
      // Storage is blocked, so everything is in memory.
    }
    return new Map([...found, ...this.#unstored].filter(([, value]) => value));
  }

  put(key, value) {
    try {
      localStorage.setItem(this.prefix + key, JSON.stringify(value));
      this.#unstored.delete(key);
    } catch {
      this.#unstored.set(key, value);
    }
  }

  remove(key) {
    this.#unstored.delete(key);
    try {
      localStorage.removeItem(this.prefix + key);
    } catch {
      // It was only in memory.
    }
  }
}
