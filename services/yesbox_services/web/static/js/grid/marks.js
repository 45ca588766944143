// A mark is `{ verdict }`, with a `class_name` if the verdict is "relabel".
// A page's marks are an array in the order of its crops. These functions return new arrays.

export const YES = { verdict: "yes" };
export const NO = { verdict: "no" };
export const LOOSE = { verdict: "loose" };
export const SKIP = { verdict: "skip" };

export const VERDICT_WORDS = {
  yes: "yes",
  no: "no",
  loose: "loose",
  relabel: "other class",
  skip: "skipped",
};

export function markForClass(className, pageClassName) {
  return className === pageClassName ? YES : { verdict: "relabel", class_name: className };
}

export function describe(mark) {
  return mark.class_name ?? { yes: "Yes", no: "No", loose: "Loose", skip: "Skip" }[mark.verdict];
}

/** The model's own guess, so that the reviewer clicks only where it is wrong. */
export function guess(crop) {
  return crop.probability >= 0.5 ? YES : NO;
}

export function toggled(mark) {
  return mark.verdict === "yes" ? NO : YES;
}

/** Marks both ends and all between, whichever end comes first. */
export function withRange(marks, from, to, mark) {
  const [first, last] = [Math.min(from, to), Math.max(from, to)];
  return marks.map((old, index) => (index >= first && index <= last ? mark : old));
}

/** Yes up to `last`, and no after it. The finer answers were given on purpose, so they stay. */
export function withYesUpTo(marks, last) {
  return marks.map((mark, index) => {
    if (mark.verdict !== "yes" && mark.verdict !== "no") return mark;
    return index <= last ? YES : NO;
  });
}

/** Pairs of a verdict and its count, for those that occur. */
export function tally(marks) {
  return Object.keys(VERDICT_WORDS)
    .map((verdict) => [verdict, marks.filter((mark) => mark.verdict === verdict).length])
    .filter(([, total]) => total > 0);
}
