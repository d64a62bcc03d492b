// Where a text says "@Name".

// Every second part is a mention, with its "@". "@Kim Lee" is not taken for "@Kim", nor is "@Kimber".
export function splitAtMentions(text, names) {
  if (!names.length) return [text];
  const longestFirst = names.toSorted((a, b) => b.length - a.length);
  const choices = longestFirst.map((name) => name.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
  return text.split(new RegExp(`(?<!\\w)(@(?:${choices.join("|")}))(?!\\w)`, "iu"));
}
