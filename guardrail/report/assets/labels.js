// A reviewer's corrections, exported as `guardrail eval` reads them.
// The browser keeps each rating under its answer's id and its claim's place: no clinical text.

const RATER_KEY = "guardrail.rater";
const ratings = new Map();

const ratingKey = (entry, segment, place) =>
  `guardrail.rating ${JSON.stringify([entry.id, entry.judged_at, segment.index, place])}`;
const ratingOf = (entry, segment, place) => ratings.get(ratingKey(entry, segment, place));
const isLabelled = (entry) =>
  ratings.size > 0 && entry.segments.some((s) => s.claims.some((_, n) => ratingOf(entry, s, n)));

function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    tell("This browser does not keep labels between visits. Export them before you leave.");
  }
}

function rate(entry, segment, place, rating) {
  const key = ratingKey(entry, segment, place);
  const isEmpty = rating.supported === null && rating.harm === null;
  if (isEmpty) ratings.delete(key);
  else ratings.set(key, rating);
  withStorage((kept) => (isEmpty ? kept.removeItem(key) : kept.setItem(key, JSON.stringify(rating))));
  document.dispatchEvent(new CustomEvent("rated", { detail: entry }));
}

function labelledAnswer(entry, rater) {
  const passages = entry.segments.flatMap((s) => s.claims.flatMap((claim) => claim.evidence));
  const sources = new Map(
    passages.map(({ source_id: id, text }) => [JSON.stringify([id, text]), { id, text }]),
  );
  const { id, question, metadata } = entry;
  const text = entry.segments.map((segment) => segment.text).join("");
  const claims = entry.segments.flatMap((segment) =>
    segment.claims.map((claim, place) => {
      const rating = ratingOf(entry, segment, place);
      const { index, start, end } = segment;
      return { text: claim.text, segment: index, start, end, ratings: rating ? [{ rater, ...rating }] : [] };
    }),
  );
  const answer = { id, question, text, sources: [...sources.values()], metadata };
  return { version: 1, answer, evidence_only: true, claims };
}

function exportLabels(entries) {
  const rater = byId("rater").value.trim();
  if (!rater) {
    tell("Enter your name first: it keeps your labels apart from other reviewers'.");
    return byId("rater").focus();
  }
  tell("");
  const lines = entries.filter(isLabelled).map((e) => `${JSON.stringify(labelledAnswer(e, rater))}\n`);
  const href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
  element("a", { href, download: "labels.jsonl" }).click();
}

withStorage((kept) => {
  byId("rater").value = kept.getItem(RATER_KEY) ?? "";
  for (const [key, value] of Object.entries(kept)) {
    if (key.startsWith("guardrail.rating ")) ratings.set(key, JSON.parse(value));
  }
});
byId("rater").oninput = ({ target }) => withStorage((kept) => kept.setItem(RATER_KEY, target.value));
