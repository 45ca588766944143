// Measures the time really spent on a task: a hidden tab or a coffee break does not count.

const LONGEST_PAUSE_SECONDS = 30;
const SIGNS_OF_LIFE = ["pointermove", "pointerdown", "keydown", "wheel", "visibilitychange"];

export class Stopwatch {
  #seconds;
  #lastSeen = performance.now();
  #wasHidden = document.hidden;
  #listening = new AbortController();

  constructor(secondsSoFar = 0) {
    this.#seconds = secondsSoFar;
    const options = { signal: this.#listening.signal, passive: true, capture: true };
    for (const type of SIGNS_OF_LIFE) document.addEventListener(type, () => this.read(), options);
  }

  read() {
    const now = performance.now();
    const pause = (now - this.#lastSeen) / 1000;
    if (!this.#wasHidden) this.#seconds += Math.min(pause, LONGEST_PAUSE_SECONDS);
    this.#lastSeen = now;
    this.#wasHidden = document.hidden;
    return this.#seconds;
  }

  stop() {
    this.#listening.abort();
  }
}
