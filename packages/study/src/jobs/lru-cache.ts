/** Keeps the `capacity` most recently used values, and calls `onEvict` with the key of each that it drops. */
export class LruCache<Value> {
  readonly #values = new Map<string, Value>();
  readonly #capacity: number;
  readonly #onEvict?: (key: string) => void;

  constructor(capacity: number, onEvict?: (key: string) => void) {
    this.#capacity = capacity;
    this.#onEvict = onEvict;
  }

  /** Stores and returns the result of `computeValue`, which receives the current value of `key`, if any. */
  update(key: string, computeValue: (current?: Value) => Value): Value {
    const value = computeValue(this.#values.get(key));
    this.#values.delete(key);
    this.#values.set(key, value);
    if (this.#values.size > this.#capacity) {
      const [oldestKey] = this.#values.keys();
      this.#values.delete(oldestKey);
      this.#onEvict?.(oldestKey);
    }
    return value;
  }

  getOrInsertComputed(key: string, createValue: () => Value): Value {
    return this.update(key, (current) => current ?? createValue());
  }
}
