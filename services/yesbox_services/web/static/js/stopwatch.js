// Measures the time really spent on a task: a hidden tab or a coffee break does not count.

const LONGEST_PAUSE_SECONDS = 30;
const SIGNS_OF_LIFE = ["pointermove", "click", "keydown", "wheel", "visibilitychange"];

export class Stopwatch {
  #seconds;
  #startedAt = performance.now();
  #lastInputAt = this.#startedAt;
  #lastSeen = performance.now();
  #wasHidden = document.hidden;
  #listening = new AbortController();

  constructor(secondsSoFar = 0) {
    this.#seconds = secondsSoFar;
    const options = { signal: this.#listening.signal, passive: true, capture: true };
    const notice = ({ timeStamp }) => {
      this.#lastInputAt = timeStamp;
      this.read();
    };
    for (const type of SIGNS_OF_LIFE) document.addEventListener(type, notice, options);
  }

  /** By when the key went down, since a busy machine may handle it much later. */
  get millisecondsToLastInput() {
    return this.#lastInputAt - this.#startedAt;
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
