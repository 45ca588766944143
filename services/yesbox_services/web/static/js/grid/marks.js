// A mark is `{ verdict }`, with a `class_name` if the verdict is "relabel".
// A page's marks are an array in the order of its crops. These functions return new arrays.

export const YES = { verdict: "yes" };
export const NO = { verdict: "no" };
export const LOOSE = { verdict: "loose" };
export const SKIP = { verdict: "skip" };

const VERDICTS = ["yes", "no", "loose", "relabel", "skip"];

export function markForClass(className, ownClassName) {
  return className === ownClassName ? YES : { verdict: "relabel", class_name: className };
}

export function isSame(mark, other) {
  return mark.verdict === other?.verdict && mark.class_name === other.class_name;
}

export function toggled(mark) {
  return mark.verdict === "yes" ? NO : YES;
}

/** Marks both ends and all between. */
export function withRange(marks, [first, last], mark) {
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
  return VERDICTS.map((verdict) => [verdict, countOf(marks, verdict)]).filter(([, n]) => n > 0);
}

export function countOf(marks, verdict) {
  return marks.filter((mark) => mark.verdict === verdict).length;
}
